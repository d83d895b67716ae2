-- name: sum_up
-- Takes versions, their shapes, and their first sight where that is known. No row for one that no run has.
SELECT v.id,
       coalesce(v.first_seen, least((SELECT min(first_seen) FROM store.job_version_runs WHERE version_id = v.id),
                                    (SELECT first_seen FROM store.pruned_versions WHERE shape_id = v.shape_id))),
       summed.*
FROM unnest($1::uuid[], $2::uuid[], $3::timestamptz[]) AS v (id, shape_id, first_seen)
CROSS JOIN LATERAL (
    SELECT max(last_seen) AS last_seen, (array_agg(run_id ORDER BY last_seen DESC, run_id DESC))[1],
           max(at) FILTER (WHERE kind = 'completed'), (array_agg(run_id) FILTER (WHERE kind = 'completed'))[1],
           max(at) FILTER (WHERE kind = 'declared')
    FROM (SELECT kind, latest.* FROM unnest('{open, completed, failed, declared}'::store.run_status[]) AS kind
          CROSS JOIN store.latest_run(v.id, kind, 'infinity') AS latest
          UNION ALL
          (SELECT NULL, * FROM store.job_version_runs WHERE version_id = v.id AND last_seen > at
           ORDER BY last_seen DESC, run_id DESC LIMIT 1)) r) AS summed
WHERE summed.last_seen IS NOT NULL

-- name: cohorts
-- When the first run of each began.
SELECT cohort, min(r.first_event_at) FROM unnest($1::uuid[]) AS cohort JOIN store.runs r ON r.parent_run_id = cohort GROUP BY 1

-- name: heirs
-- The versions of these versions' jobs that have the shape of one that was seen earlier, in a pruned run.
SELECT v.id FROM (SELECT DISTINCT job_id FROM store.job_versions WHERE id = ANY ($1)) AS job
JOIN store.job_versions v USING (job_id)
WHERE v.first_seen > (SELECT first_seen FROM store.pruned_versions WHERE shape_id = v.shape_id)

-- name: read_before_creation
-- The inputs of these versions that have a CREATE with no source from then on.
SELECT d.node_id, v.since
FROM unnest($1::uuid[], $2::timestamptz[]) AS v (id, since)
JOIN store.job_version_datasets d ON d.version_id = v.id AND NOT d.is_output
WHERE EXISTS (SELECT FROM store.outputs WHERE is_bare_create)
  AND (SELECT true FROM store.outputs WHERE node_id = d.node_id AND last_seen >= v.since AND is_bare_create LIMIT 1)

-- name: declared
SELECT DISTINCT i.node_id, job.node
FROM unnest($1::uuid[], $2::timestamptz[]) AS job (node, since)
CROSS JOIN LATERAL (SELECT node_id FROM store.output_intervals WHERE job_node = job.node AND until >= job.since AND status = 'declared' OFFSET 0) i

-- name: deployed
SELECT DISTINCT i.node_id, job.node
FROM unnest($1::uuid[], $2::timestamptz[]) AS job (node, since)
JOIN store.job_versions v ON v.job_node = job.node AND v.is_stream
JOIN store.outputs o ON o.version_id = v.id
JOIN LATERAL (SELECT * FROM store.output_intervals WHERE node_id = o.node_id AND until >= job.since OFFSET 0) i ON i.job_node = job.node

-- name: stored_sets
SELECT wanted FROM unnest($1::uuid[]) AS wanted
WHERE coalesce((SELECT true FROM store.output_sources WHERE set_id = wanted LIMIT 1),
               (SELECT true FROM store.output_columns WHERE set_id = wanted LIMIT 1))

-- name: sent_columns
SELECT sent.set_id, c.source_id, coalesce(n.node_id, c.source_id), c.source_field, c.target_field, c.type, c.subtype,
       c.masking, c.is_stated, false
FROM unnest($1::uuid[], $2::uuid[], $3::uuid[]) AS sent (set_id, target_id, id)
JOIN store.column_edges c ON c.history_id = sent.id AND c.target_id = sent.target_id
LEFT JOIN store.nodes n ON n.dataset_id = c.source_id

-- name: mark_only
-- It finds the marked ones, and any first one, without reading the job's other versions.
WITH judged AS MATERIALIZED (
    SELECT o.version_id, pair.target_id, alone.is_only
    FROM unnest($1::uuid[], $2::uuid[]) AS pair (target_id, job_id)
    CROSS JOIN LATERAL (SELECT count(*) = 1 FROM (
        SELECT FROM store.outputs WHERE target_id = pair.target_id AND job_id = pair.job_id LIMIT 2) AS two) AS alone (is_only)
    JOIN store.outputs o ON (o.target_id, o.job_id, o.is_only) = (pair.target_id, pair.job_id, NOT alone.is_only)
)
UPDATE store.outputs o SET is_only = judged.is_only FROM judged
WHERE o.version_id = judged.version_id AND o.target_id = judged.target_id

-- name: delete_unused_sets
WITH unused AS MATERIALIZED (
    SELECT ARRAY(SELECT wanted FROM unnest($1::uuid[]) AS wanted
                 WHERE coalesce((SELECT true FROM store.outputs WHERE source_set = wanted LIMIT 1),
                                (SELECT true FROM store.outputs WHERE column_set = wanted LIMIT 1)) IS NULL) AS ids
), sources AS (DELETE FROM store.output_sources WHERE set_id = ANY ((TABLE unused)::uuid[]))
DELETE FROM store.output_columns WHERE set_id = ANY ((TABLE unused)::uuid[])
