-- name: above
WITH RECURSIVE above (id) AS (
    SELECT parent_run_id FROM store.runs WHERE id = ANY ($1) AND parent_run_id IS NOT NULL
    UNION
    SELECT r.parent_run_id FROM above JOIN store.runs r USING (id) WHERE r.parent_run_id IS NOT NULL
)
SELECT id, (SELECT true FROM store.run_datasets WHERE run_id = above.id AND is_output LIMIT 1),
       r.task_states, r.job_id, r.types
FROM above LEFT JOIN store.runs r USING (id)

-- name: facts
SELECT id, job_id, parent_run_id, first_event_at, last_event_at, ended_at, map_index, types, has_one_attempt, job_conflict,
       running_since, running_at, task_states
FROM store.runs WHERE id = ANY ($1)

-- name: tasks
SELECT parent_run_id, types, (SELECT true FROM store.run_attempts WHERE run_id = runs.id), first_event_at, id, job_id, map_index
FROM store.runs WHERE parent_run_id = ANY ($1)

-- name: events
-- What `last_attempt` needs, with the events after $2 apart.
SELECT run_id, job_id, coalesce(event_type, 'OTHER'), min(event_time), max(event_time) FROM store.events WHERE run_id = ANY ($1)
GROUP BY run_id, job_id, event_time > $2, event_type, CASE WHEN event_type IN ('START', 'FAIL', 'ABORT') THEN event_time END

-- name: uses
-- $3 is the bit that says that a dataset is listed. The last column is null if the run reports no test of it.
SELECT u.run_id, u.job_id, NULL::timestamptz, u.is_output, u.dataset_id, coalesce(n.node_id, u.dataset_id),
       coalesce(e.flags, 0) | u.lifecycle | $3, e.source_facets, u.is_output AND u.row_count IS NOT NULL,
       CASE WHEN u.failed_tests IS NULL THEN u.passed_tests ELSE coalesce(u.passed_tests, '{}') END
FROM store.run_datasets u
LEFT JOIN store.nodes n ON n.dataset_id = u.dataset_id
LEFT JOIN store.run_evidence e ON u.is_output
    AND (e.run_id, e.is_output, e.dataset_id, e.job_id) = (u.run_id, true, u.dataset_id, u.job_id)
WHERE u.run_id = ANY ($1) AND u.first_seen <= $2
UNION ALL
SELECT e.run_id, e.job_id, e.declared_at, e.is_output, e.dataset_id, coalesce(n.node_id, e.dataset_id), e.flags, e.source_facets, false, NULL
FROM store.run_evidence e LEFT JOIN store.nodes n ON n.dataset_id = e.dataset_id
WHERE e.run_id = ANY ($1) AND CASE WHEN NOT e.is_listed THEN (
    SELECT true FROM store.run_dataset(e.run_id, e.job_id, e.dataset_id, e.is_output) WHERE first_seen <= $2) IS NULL END

-- name: names
SELECT id, name, (SELECT name FROM store.jobs WHERE id = $2) AS job FROM store.datasets WHERE id = ANY ($1)

-- name: sent_names
SELECT id, namespace, name FROM store.datasets WHERE id = ANY ($1)

-- name: source_facets
SELECT h.id, c.target_id, h.content_id, c.evidence = 'lineage', c.evidence <> 'lineage' OR c.target_id = ANY (h.with_columns), h.is_untyped,
       c.source_id, c.evidence, coalesce(n.node_id, c.source_id)
FROM (SELECT id, content_id, CASE WHEN facet = 'columnLineage' THEN '{}' ELSE ARRAY(
                 SELECT DISTINCT target_id FROM store.column_edges WHERE history_id = facet_history.id) END AS with_columns,
             facet = 'columnLineage' AND (
                 SELECT true FROM store.column_edges WHERE history_id = facet_history.id AND type IS NOT NULL LIMIT 1) IS NULL AS is_untyped
      FROM store.facet_history WHERE id = ANY ($1) OFFSET 0) h
JOIN store.facet_edges c ON c.history_id = h.id
LEFT JOIN store.nodes n ON n.dataset_id = c.source_id

-- name: below
-- Each run below these, with its parent and the nodes that the catalog says it wrote from some source.
-- Postgres sizes the UNION's hash table by its estimate, which for a join would grow with all runs.
WITH RECURSIVE below (id, parent_id) AS (
    SELECT unnest(ARRAY(SELECT id FROM store.runs WHERE parent_run_id = asked)), asked FROM unnest($1::uuid[]) AS asked
    UNION
    SELECT unnest(ARRAY(SELECT id FROM store.runs WHERE parent_run_id = below.id)), id FROM below
)
SELECT id, parent_id, ARRAY(SELECT o.node_id FROM store.job_version_runs r JOIN store.outputs o USING (version_id)
                            WHERE r.run_id = below.id AND o.is_sourced)
FROM below

-- name: beside_failures
-- The runs under the same parent as one of these that overlap it, and have one of its outputs.
SELECT DISTINCT other.id FROM store.runs failed
JOIN store.runs other ON other.parent_run_id = failed.parent_run_id
    AND other.first_event_at <= failed.last_event_at AND other.last_event_at >= failed.first_event_at
WHERE failed.id = ANY ($1) AND (
    SELECT true FROM store.run_datasets own JOIN store.run_datasets its USING (is_output, dataset_id)
    WHERE own.run_id = failed.id AND its.run_id = other.id AND is_output LIMIT 1)

-- name: around_failures
-- Those of these within which a run under the same parent began to write one of their outputs, and failed by $2.
SELECT id FROM store.runs outer_run WHERE id = ANY ($1) AND (
    SELECT true FROM store.run_datasets own
    JOIN store.run_datasets its ON its.dataset_id = own.dataset_id AND its.is_output
        AND its.first_seen BETWEEN outer_run.first_event_at AND outer_run.last_event_at
    JOIN store.runs r ON r.id = its.run_id
    WHERE own.run_id = outer_run.id AND own.is_output AND r.parent_run_id = outer_run.parent_run_id
      AND r.first_event_at >= outer_run.first_event_at AND store.state(r.types) = 'FAIL' AND r.has_one_attempt AND r.last_event_at <= $2 LIMIT 1)
