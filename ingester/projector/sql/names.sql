-- name: add
SELECT store.name_new($1)

-- name: check
-- For each dataset: whether job versions, or else its copied facts, are filed under another node; which of it and its node
-- have rows that were made with other flags; and its first sight, if that may tell whether a CREATE was a write.
SELECT asked.id, node.id,
       EXISTS (SELECT FROM store.job_version_datasets WHERE dataset_id = asked.id AND node_id <> node.id)
       OR EXISTS (SELECT FROM store.outputs WHERE target_id = asked.id AND node_id <> node.id)
       OR EXISTS (SELECT FROM store.output_sources WHERE source_id = asked.id AND source_node <> node.id)
       OR EXISTS (SELECT FROM store.output_columns WHERE source_id = asked.id AND source_node <> node.id),
       EXISTS (SELECT FROM store.member_facts WHERE dataset_id = asked.id AND node_id <> node.id)
       OR EXISTS (SELECT FROM store.member_schemas WHERE dataset_id = asked.id AND node_id <> node.id),
       ARRAY(SELECT id FROM unnest(ARRAY[asked.id, node.id]) AS id LEFT JOIN store.node_states s ON s.node_id = id
             WHERE (s.is_temporary IS TRUE, s.is_case_sensitive IS TRUE) <> (
                 (SELECT true FROM store.temporary_nodes WHERE node_id = id) IS TRUE,
                 (SELECT true FROM store.case_sensitive_nodes WHERE node_id = id) IS TRUE)),
       (SELECT first_seen FROM store.datasets
        WHERE id = asked.id AND EXISTS (SELECT FROM store.outputs WHERE node_id = node.id AND is_bare_create))
FROM unnest($1::uuid[]) AS asked (id) CROSS JOIN store.node_of(asked.id) AS node

-- name: queue_runs_of_datasets
SELECT store.enqueue('backlog', ARRAY(
    SELECT r.run_id
    FROM (SELECT version_id FROM store.job_version_datasets WHERE dataset_id = ANY ($1)
          UNION
          SELECT version_id FROM store.outputs WHERE target_id = ANY ($1)
          UNION
          SELECT version_id FROM store.outputs
          WHERE source_set = ANY (ARRAY(SELECT set_id FROM store.output_sources WHERE source_id = ANY ($1)))
          UNION
          SELECT version_id FROM store.outputs
          WHERE column_set = ANY (ARRAY(SELECT DISTINCT set_id FROM store.output_columns WHERE source_id = ANY ($1)))) v
    JOIN store.job_version_runs r USING (version_id) ORDER BY r.job_id, r.first_seen), queued_at => $2)

-- name: add_jobs
INSERT INTO store.job_nodes
SELECT * FROM store.ruled_jobs(store.rules_in_force(), ARRAY(
    SELECT (id, namespace, name)::store.sent_name FROM store.jobs WHERE id = ANY ($1)))
ON CONFLICT DO NOTHING

-- name: jobs
SELECT j.id, coalesce(n.node_id, j.id), kind.normal ->> 'integration', kind.normal ->> 'job_type'
FROM store.jobs j
LEFT JOIN store.job_nodes n ON n.job_id = j.id
LEFT JOIN store.facets kind ON kind.id = store.facet_id(j.facets ->> 'jobType')
WHERE j.id = ANY ($1)

-- name: queue_runs_of_jobs
SELECT store.enqueue('backlog', ARRAY(
    SELECT run_id
    FROM (SELECT r.run_id, r.job_id, r.first_seen
          FROM store.job_versions v JOIN store.job_version_runs r ON r.version_id = v.id WHERE v.job_id = ANY ($1)
          UNION
          SELECT run_id, job_id, began_at FROM store.failed_runs WHERE job_id = ANY ($1)) AS own
    ORDER BY job_id, first_seen), queued_at => $2)
