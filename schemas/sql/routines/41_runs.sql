-- Runs and jobs.

-- A failed run that a later one of its job, under the same parent, has mended is left out with all below it.
CREATE FUNCTION store.failed_descendants(run uuid) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        WITH RECURSIVE below (id, has_failed) AS (
            SELECT run, false
            UNION
            SELECT child.id, child.types >= 16 FROM below CROSS JOIN LATERAL (
                SELECT id, coalesce(attempt_types, types) AS types,
                       bool_or(coalesce(attempt_types, types) >> 3 = 1)
                           OVER (PARTITION BY job_id ORDER BY first_event_at DESC, id DESC) AS ended_well
                FROM store.visible_runs WHERE parent_run_id = below.id) AS child
            WHERE child.id <> run AND NOT (child.types >= 16 AND child.ended_well)
        )
        SELECT count(*) FROM below WHERE has_failed);
END $$;
CALL store.expose('store.failed_descendants');

-- The last two columns cost nothing unless they are selected. Workers read this view for the stream of runs.
CREATE OR REPLACE VIEW lineage.runs AS
SELECT r.id AS run_id, j.namespace AS job_namespace, j.name AS job_name,
       store.state(r.types) AS state, r.started_at, r.ended_at, r.ended_at - r.started_at AS duration,
       (nominal.normal ->> 'start')::timestamptz AS nominal_start,
       (nominal.normal ->> 'end')::timestamptz AS nominal_end,
       r.visible_parent_id AS parent_run_id, r.visible_root_id AS root_run_id,
       coalesce(error.normal ->> 'message', CASE WHEN r.facets ? 'spark.exception' THEN (
           SELECT normal ->> 'message' FROM store.visible_run_facets
           WHERE store.is_winner(id, is_loose, hour, r.facets ->> 'spark.exception') LIMIT 1) END)
           AS error_message,
       r.first_event_at, r.last_event_at, r.event_count,
       array_remove(ARRAY[CASE WHEN r.job_conflict THEN 'job' END,
                          CASE WHEN r.types >> 3 NOT IN (0, 1, 2, 4) THEN 'outcome' END], NULL) AS conflicts,
       type.normal ->> 'integration' AS integration, type.normal ->> 'job_type' AS job_type,
       coalesce((SELECT true FROM store.visible_run_datasets WHERE run_id = r.id LIMIT 1), false) AS has_datasets,
       parent.ended_at IS NOT NULL AS parent_ended, store.state(coalesce(r.attempt_types, r.types)) AS outcome,
       CASE WHEN coalesce(r.attempt_types, r.types) >= 16 AND r.visible_parent_id IS NOT NULL THEN (
           SELECT next.id FROM store.visible_runs next
           WHERE next.parent_run_id = r.parent_run_id AND next.job_id = r.job_id AND next.first_event_at >= r.first_event_at
             AND (next.first_event_at, next.id) > (r.first_event_at, r.id)
           ORDER BY next.first_event_at, next.id LIMIT 1) END AS retried_by_run_id,
       CASE WHEN (SELECT true FROM store.visible_runs WHERE parent_run_id = r.id LIMIT 1)
            THEN store.failed_descendants(r.id) ELSE 0 END AS failed_descendants
FROM store.visible_runs r
JOIN store.visible_jobs j ON j.id = r.job_id
LEFT JOIN store.visible_runs parent ON parent.id = r.parent_run_id
LEFT JOIN store.visible_facets type ON type.id = store.facet_id(j.facets ->> 'jobType')
CROSS JOIN LATERAL (SELECT CASE WHEN r.facets ? 'nominalTime' THEN (
    SELECT normal FROM store.visible_run_facets WHERE store.is_winner(id, is_loose, hour, r.facets ->> 'nominalTime') LIMIT 1) END
    OFFSET 0) AS nominal (normal)
CROSS JOIN LATERAL (SELECT CASE WHEN r.facets ? 'errorMessage' THEN (
    SELECT normal FROM store.visible_run_facets WHERE store.is_winner(id, is_loose, hour, r.facets ->> 'errorMessage') LIMIT 1) END) AS error (normal);

COMMENT ON VIEW lineage.runs IS 'One row for each run id, merged from all its events, whatever order they came in.';
COMMENT ON COLUMN lineage.runs.run_id IS 'The `runId`, or a UUID derived from one that is no UUID.';
COMMENT ON COLUMN lineage.runs.job_namespace IS 'The namespace of the job that its earliest event names.';
COMMENT ON COLUMN lineage.runs.job_name IS 'The name of that job.';
COMMENT ON COLUMN lineage.runs.state IS 'The highest type seen: OTHER < START < RUNNING < COMPLETE < ABORT < FAIL.';
COMMENT ON COLUMN lineage.runs.started_at IS 'The earliest START, if there was one.';
COMMENT ON COLUMN lineage.runs.ended_at IS 'The latest COMPLETE, ABORT or FAIL, if there was one.';
COMMENT ON COLUMN lineage.runs.duration IS '`ended_at` less `started_at`.';
COMMENT ON COLUMN lineage.runs.nominal_start IS 'The start of the period that it was scheduled for.';
COMMENT ON COLUMN lineage.runs.nominal_end IS 'The end of that period.';
COMMENT ON COLUMN lineage.runs.parent_run_id IS 'The run that started it. A parent that has sent no event has no row.';
COMMENT ON COLUMN lineage.runs.root_run_id IS 'The topmost run, if the producer names it.';
COMMENT ON COLUMN lineage.runs.error_message IS 'The message of its `errorMessage` facet; else that of its `spark.exception` facet, without the stack frames.';
COMMENT ON COLUMN lineage.runs.first_event_at IS 'The time of its earliest event.';
COMMENT ON COLUMN lineage.runs.last_event_at IS 'The time of its latest event.';
COMMENT ON COLUMN lineage.runs.event_count IS 'How many distinct events it has.';
COMMENT ON COLUMN lineage.runs.conflicts IS '`job` if its events name different jobs; `outcome` if they end it in different ways.';
COMMENT ON COLUMN lineage.runs.integration IS 'The integration of its job, such as SPARK.';
COMMENT ON COLUMN lineage.runs.job_type IS 'The type of its job, such as TASK.';
COMMENT ON COLUMN lineage.runs.has_datasets IS 'Whether it has any input or output.';
COMMENT ON COLUMN lineage.runs.parent_ended IS 'Whether its parent run is known to have ended.';
COMMENT ON COLUMN lineage.runs.outcome IS '`state`, over the last attempt: a START that is later than a FAIL or ABORT begins a new one, except in Spark.';
COMMENT ON COLUMN lineage.runs.retried_by_run_id IS 'If its outcome is FAIL or ABORT: the next run of the same job under the same parent.';
COMMENT ON COLUMN lineage.runs.failed_descendants IS 'How many runs below it have the outcome FAIL or ABORT, leaving out those whose retries ended well, and all below those.';

CREATE OR REPLACE VIEW lineage.jobs AS
SELECT j.namespace, j.name, type.normal ->> 'integration' AS integration, type.normal ->> 'job_type' AS job_type,
       type.normal ->> 'processing_type' AS processing_type, doc.normal ->> 'description' AS description,
       sql.normal ->> 'query' AS sql,
       CASE WHEN j.parent[2:] <> ARRAY[j.namespace, j.name] THEN j.parent[2] END COLLATE "default" AS parent_namespace,
       CASE WHEN j.parent[2:] <> ARRAY[j.namespace, j.name] THEN j.parent[3] END COLLATE "default" AS parent_name,
       j.first_seen, j.last_seen,
       latest.id AS latest_run_id, store.state(latest.types) AS latest_run_state,
       latest.first_event_at AS latest_run_at,
       coalesce(node.namespace, j.namespace) AS canonical_namespace, coalesce(node.name, j.name) AS canonical_name
FROM store.visible_jobs j
LEFT JOIN store.visible_job_nodes node ON node.job_id = j.id
LEFT JOIN store.visible_runs latest ON latest.id = (
    SELECT id FROM (SELECT id FROM store.visible_runs WHERE job_id = j.id
                    ORDER BY first_event_at DESC FETCH FIRST ROW WITH TIES) AS tied
    ORDER BY id DESC LIMIT 1)
LEFT JOIN store.visible_facets type ON type.id = store.facet_id(j.facets ->> 'jobType')
CROSS JOIN LATERAL (SELECT (SELECT normal FROM store.visible_facets WHERE id = j.documentation_id)) AS doc (normal)
CROSS JOIN LATERAL (SELECT (SELECT normal FROM store.visible_facets WHERE id = store.facet_id(j.facets ->> 'sql'))) AS sql (normal);

COMMENT ON VIEW lineage.jobs IS 'Every job that an event has named.';
COMMENT ON COLUMN lineage.jobs.namespace IS 'Its namespace, as sent.';
COMMENT ON COLUMN lineage.jobs.name IS 'Its name, as sent.';
COMMENT ON COLUMN lineage.jobs.integration IS 'From its `jobType` facet: SPARK, AIRFLOW, DBT and so on.';
COMMENT ON COLUMN lineage.jobs.job_type IS 'From that facet: TASK, MODEL, TEST and so on.';
COMMENT ON COLUMN lineage.jobs.processing_type IS 'From that facet: BATCH, STREAMING or SERVICE.';
COMMENT ON COLUMN lineage.jobs.description IS 'From its `documentation` facet.';
COMMENT ON COLUMN lineage.jobs.sql IS 'The query in its `sql` facet.';
COMMENT ON COLUMN lineage.jobs.parent_namespace IS 'The namespace of the job in the latest parent facet sent with it.';
COMMENT ON COLUMN lineage.jobs.parent_name IS 'The name of that job.';
COMMENT ON COLUMN lineage.jobs.first_seen IS 'The time of the earliest event that names it.';
COMMENT ON COLUMN lineage.jobs.last_seen IS 'The time of the latest event that names it.';
COMMENT ON COLUMN lineage.jobs.latest_run_id IS 'The run whose first event is the latest. `job_runs` gives more.';
COMMENT ON COLUMN lineage.jobs.latest_run_state IS 'The state of that run.';
COMMENT ON COLUMN lineage.jobs.latest_run_at IS 'The time of the first event of that run.';
COMMENT ON COLUMN lineage.jobs.canonical_namespace IS 'The namespace that goes with `canonical_name`.';
COMMENT ON COLUMN lineage.jobs.canonical_name IS 'The name that a site''s rule gives it; else its own.';
