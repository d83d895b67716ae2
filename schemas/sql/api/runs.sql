-- Runs and jobs.

-- Workers read this view for the stream of runs, whose columns are all facts.
CREATE OR REPLACE VIEW lineage.runs AS
SELECT r.id AS run_id, r.job_namespace, r.job_name,
       store.state(r.types) AS state, began.at AS started_at, r.ended_at, r.ended_at - began.at AS duration,
       r.nominal_start, r.nominal_end, r.visible_parent_id AS parent_run_id,
       CASE WHEN (SELECT store.is_unlimited()) OR store.may_see_run(r.root_run_id, (SELECT store.limits())) THEN r.root_run_id END
           AS root_run_id,
       CASE WHEN (SELECT store.is_unlimited()) THEN store.error_of(r.errors) END AS error_message,
       r.first_event_at, r.last_event_at, r.event_count,
       array_remove(ARRAY[CASE WHEN r.job_conflict THEN 'job' END,
                          CASE WHEN r.types >> 3 NOT IN (0, 1, 2, 4) THEN 'outcome' END], NULL) AS conflicts,
       r.integration, r.job_type, r.has_datasets,
       parent.ended_at IS NOT NULL AND r.visible_parent_id IS NOT NULL AS parent_ended,
       coalesce(attempt.outcome, store.state(r.types)) AS outcome,
       CASE WHEN (SELECT store.is_unlimited()) OR store.may_see_run(failure.retried_by, (SELECT store.limits()))
            THEN failure.retried_by END AS retried_by_run_id,
       coalesce(below.count, 0) AS failed_descendants
FROM store.visible_runs r
CROSS JOIN LATERAL (SELECT coalesce(r.started_at, r.reported_start, CASE WHEN r.task_states IS NOT NULL THEN (
    SELECT min(first_event_at) FROM store.runs WHERE parent_run_id = r.id AND first_event_at <= r.first_event_at) END)) AS began (at)
LEFT JOIN store.runs parent ON parent.id = r.parent_run_id
LEFT JOIN store.run_attempts attempt ON attempt.run_id = r.id
LEFT JOIN store.failed_runs failure ON (failure.run_id, failure.job_id) = (r.id, r.job_id)
LEFT JOIN store.failed_descendants below ON below.run_id = r.id;

CALL store.describe('runs', 'One row for each run id, merged from all its events, whatever order they came in.',
    'run_id', 'The `runId`, or a UUID derived from one that is no UUID.',
    'job_namespace', 'The namespace of the job that its earliest event names.',
    'job_name', 'The name of that job.',
    'state', 'The highest type seen: OTHER < START < RUNNING < COMPLETE < ABORT < FAIL.',
    'started_at', 'The earliest START. For a DAG run that sent none, the time in its facet, or else that of its first task.',
    'ended_at', 'The latest COMPLETE, ABORT or FAIL, if there was one.',
    'duration', '`ended_at` less `started_at`.',
    'nominal_start', 'The start of the period that it was scheduled for.',
    'nominal_end', 'The end of that period.',
    'parent_run_id', 'The run that started it. A parent that has sent no event has no row.',
    'root_run_id', 'The topmost run, if the producer names it.',
    'error_message', 'The message of its `errorMessage` facet; else that of its `spark.exception` facet, without the stack frames.',
    'first_event_at', 'The time of its earliest event.',
    'last_event_at', 'The time of its latest event.',
    'event_count', 'How many distinct events it has.',
    'conflicts', '`job` if its events name different jobs; `outcome` if they end it in different ways.',
    'integration', 'The integration of its job, such as SPARK.',
    'job_type', 'The type of its job, such as TASK.',
    'has_datasets', 'Whether it has any input or output.',
    'parent_ended', 'Whether its parent run is known to have ended.',
    'outcome', '`state`, over the last attempt: a START that is later than a FAIL or ABORT begins a new one, except in Spark and Flink. Where jobs share the run, the worst of theirs. A task''s DAG can make it SKIPPED, or end it.',
    'retried_by_run_id', 'If its outcome is FAIL or ABORT: the next run under the same parent that began after it ended and does the same work.',
    'failed_descendants', 'How many runs below it have failed, leaving out those whose retries ended well, and all below those.');

CREATE OR REPLACE VIEW lineage.jobs AS
SELECT j.namespace, j.name, j.integration, j.job_type,
       (SELECT normal ->> 'processing_type' FROM store.job_facets WHERE owner_id = j.id AND name = 'jobType') AS processing_type,
       coalesce(site.description,
                (SELECT normal ->> 'description' FROM store.job_facets WHERE owner_id = j.id AND name = 'documentation')) AS description,
       (SELECT normal ->> 'query' FROM store.job_facets WHERE owner_id = j.id AND name = 'sql' AND (SELECT store.is_unlimited())) AS sql,
       parent.name[1] COLLATE "default" AS parent_namespace, parent.name[2] COLLATE "default" AS parent_name,
       j.first_seen, j.last_seen,
       CASE WHEN is_part THEN part.id ELSE latest.id END AS latest_run_id,
       coalesce(CASE WHEN is_part THEN part.outcome END, store.state(latest.types)) AS latest_run_state,
       CASE WHEN is_part THEN part.first_seen ELSE latest.first_event_at END AS latest_run_at,
       coalesce(node.namespace, j.namespace) AS canonical_namespace, coalesce(node.name, j.name) AS canonical_name,
       site.is_hidden IS TRUE AS is_hidden
FROM store.visible_jobs j
LEFT JOIN store.described site ON site.id = j.id AND site.of_job
LEFT JOIN store.job_nodes node ON node.job_id = j.id AND store.may_read(node.namespace, (SELECT store.limits()))
LEFT JOIN store.runs latest ON latest.id = (
    SELECT id FROM store.runs WHERE job_id = j.id AND (NOT job_conflict OR store.may_see_run(id, (SELECT store.limits())))
    ORDER BY first_event_at DESC, id DESC LIMIT 1)
LEFT JOIN store.run_parts part ON part.job_id = j.id AND part.id = (
    SELECT id FROM store.run_parts WHERE job_id = j.id AND store.may_see_run(id, (SELECT store.limits()))
    ORDER BY first_seen DESC, id DESC LIMIT 1)
-- In the join's condition, this would have runs read by queries that want none of their columns.
CROSS JOIN LATERAL (SELECT part.id IS NOT NULL AND ((part.first_seen, part.id) < (latest.first_event_at, latest.id)) IS NOT TRUE) AS later (is_part)
CROSS JOIN LATERAL (SELECT CASE WHEN j.parent[2:] <> ARRAY[j.namespace, j.name] AND store.may_read(j.parent[2], (SELECT store.limits()))
                                THEN j.parent[2:] END) AS parent (name);

CALL store.describe('jobs', 'Every job that an event has named.',
    'namespace', 'Its namespace, as sent.',
    'name', 'Its name, as sent.',
    'integration', 'From its `jobType` facet: SPARK, AIRFLOW, DBT and so on.',
    'job_type', 'From that facet: TASK, MODEL, TEST and so on.',
    'processing_type', 'From that facet: BATCH, STREAMING or SERVICE.',
    'description', 'The site''s, else that of its `documentation` facet.',
    'sql', 'The query in its `sql` facet.',
    'parent_namespace', 'The namespace of the job in the latest parent facet sent with it.',
    'parent_name', 'The name of that job.',
    'first_seen', 'The time of the earliest event that names it.',
    'last_seen', 'The time of the latest event that names it.',
    'latest_run_id', 'The run whose first event is the latest. `job_runs` gives more.',
    'latest_run_state', 'The state of that run; where jobs share it, the outcome of this job''s part.',
    'latest_run_at', 'The time of the first event of that run.',
    'canonical_namespace', 'The namespace that goes with `canonical_name`.',
    'canonical_name', 'The name that a site''s rule gives it; else its own.',
    'is_hidden', 'Whether the site has left it out of edges, search, lists and incidents.');
