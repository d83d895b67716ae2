-- name: datasets
-- Whether each is a name that was sent, and whether it has an event after $2.
SELECT id, (SELECT true FROM store.sent_datasets WHERE id = d.id) IS TRUE, last_seen > $2 FROM store.datasets d WHERE id = ANY ($1)

-- name: declared
-- What its latest facets say of each dataset that has them. What was sent up to $2 can make it temporary.
SELECT id, (store.time_of(left(facets ->> 'datasetType', 60)) <= $2 AND (
           SELECT (normal -> 'temporary')::boolean FROM store.dataset_facets WHERE owner_id = d.id AND name = 'datasetType')) IS TRUE,
       (SELECT (normal ->> 'warehouse')::uuid FROM store.dataset_facets WHERE owner_id = d.id AND name = 'catalog')
FROM store.datasets d WHERE id = ANY ($1) AND facets ?| '{datasetType, catalog}'

-- name: ahead
-- The aliases and types of these datasets that were first sent after $2, and when.
SELECT dataset_id, (sent ->> 0)::uuid, hashtextextended(sent ->> 1, 0), min(first_seen)
FROM store.facet_history CROSS JOIN jsonb_array_elements(detail) AS sent
WHERE dataset_id = ANY ($1) AND facet = 'symlinks'
GROUP BY 1, 2, 3 HAVING min(first_seen) > $2
UNION ALL
SELECT id, store.nil_id(), 0, sent_at FROM store.datasets CROSS JOIN store.time_of(left(facets ->> 'datasetType', 60)) AS sent_at
WHERE id = ANY ($1) AND sent_at > $2

-- name: waiting
-- Those of these datasets that have something waiting, and any that has something due by $2.
SELECT dataset_id FROM store.waiting_names WHERE dataset_id = ANY ($1)
UNION
SELECT dataset_id FROM store.waiting_names WHERE due_at <= $2

-- name: spell
SELECT * FROM unnest(store.spell(store.rules_in_force(), ARRAY(
    SELECT (id, namespace, name)::store.sent_name FROM store.sent_datasets WHERE id = ANY ($1))))

-- name: label_spellings
-- The few spellings of each base that its label depends on: the two ends of an index, and those that may be the label.
SELECT each.* FROM unnest($1::uuid[]) AS asked (base)
CROSS JOIN LATERAL (SELECT * FROM store.spellings WHERE base = asked.base ORDER BY rooted DESC, ruled_id DESC LIMIT 1) AS last
CROSS JOIN LATERAL (
    SELECT last.*
    UNION ALL
    SELECT * FROM (SELECT * FROM store.spellings WHERE base = asked.base ORDER BY rooted, ruled_id LIMIT 1) AS first
    WHERE first.dataset_id <> last.dataset_id
    UNION ALL
    SELECT * FROM (SELECT * FROM store.spellings
                   WHERE dataset_id IN (last.ruled_id, store.name_id(last.normal_namespace, last.normal_name)) LIMIT 2) AS named
    WHERE named.base = asked.base AND named.dataset_id <> last.dataset_id) AS each

-- name: aliases
SELECT dataset_id, alias_id, type FROM store.due_aliases WHERE dataset_id = ANY ($1)
UNION
SELECT dataset_id, alias_id, type FROM store.due_aliases WHERE alias_id = ANY ($2)

-- name: all_aliases
SELECT dataset_id, alias_id, type FROM store.due_aliases

-- name: links
SELECT * FROM store.name_links WHERE dataset_id = ANY ($1)
UNION
SELECT * FROM store.name_links WHERE alias_id = ANY ($2)

-- name: links_to
-- Whole rows: asked for the keys alone, Postgres may read all of the index by key.
SELECT * FROM store.name_links WHERE uuid_send(owner) = ANY ($1) AND rank BETWEEN $2 AND $3

-- name: contested
-- The tables that are in more than one warehouse.
SELECT base FROM unnest($1::uuid[]) AS base
WHERE (SELECT owner FROM store.name_links WHERE key = base AND rank = 5 ORDER BY owner LIMIT 1)
   <> (SELECT owner FROM store.name_links WHERE key = base AND rank = 5 ORDER BY owner DESC LIMIT 1)

-- name: outdated_links
-- Those of each source that propose another owner than this. Two ranges leave the rest unread.
SELECT l.* FROM unnest($1::uuid[], $2::uuid[]) AS source (key, owner) CROSS JOIN LATERAL (
    SELECT * FROM store.name_links WHERE source_key = source.key AND rank IN (2, 3) AND owner < source.owner
    UNION ALL
    SELECT * FROM store.name_links WHERE source_key = source.key AND rank IN (2, 3) AND owner > source.owner) AS l

-- name: candidates
-- The owners are found one by one in the index, so that many links to one owner cost as one.
SELECT asked.key, known.base, first.rank, CASE WHEN first.rank IS NULL THEN '{}' ELSE ARRAY(
    WITH RECURSIVE found (owner) AS (
        SELECT first.owner
        UNION ALL
        SELECT next.owner FROM found CROSS JOIN LATERAL (
            SELECT owner FROM store.name_links WHERE key = asked.key AND rank = first.rank AND owner > found.owner
            ORDER BY owner LIMIT 1) AS next)
    SELECT owner FROM found LIMIT CASE WHEN first.rank > 1 THEN 2 END) END
FROM unnest($1::uuid[]) AS asked (key)
CROSS JOIN LATERAL (
    SELECT base FROM store.spellings WHERE base = asked.key
    UNION ALL
    SELECT base FROM store.spellings WHERE key = asked.key LIMIT 1) AS known
LEFT JOIN LATERAL (SELECT rank, owner FROM store.name_links WHERE key = asked.key AND rank < 5 ORDER BY rank, owner LIMIT 1) AS first ON true

-- name: partitions
SELECT DISTINCT key FROM store.spellings WHERE base = ANY ($1)

-- name: flagged_members
-- For each node, one member with each flag.
SELECT node.id, s.* FROM unnest($1::uuid[]) AS node (id) CROSS JOIN unnest('{true, false}'::boolean[]) AS is_temporary
CROSS JOIN LATERAL (
    SELECT s.* FROM store.members(node.id) m JOIN store.spellings s ON s.dataset_id = m.id
    WHERE CASE WHEN is_temporary THEN s.temporary OR s.is_declared_temporary ELSE s.case_sensitive END LIMIT 1) AS s

-- name: add_synthetic
INSERT INTO store.datasets (id, namespace, name, facets)
SELECT *, '{}' FROM unnest($1::uuid[], $2::text[], $3::text[]) AS new (id, namespace, name)
WHERE (SELECT (d.namespace, d.name) = (new.namespace, new.name) FROM store.datasets d WHERE d.id = new.id) IS NOT TRUE
ON CONFLICT (id) DO UPDATE SET namespace = excluded.namespace, name = excluded.name

-- name: delete_synthetic
-- With `first_seen IS NULL`, Postgres may read the whole of an index that has that column.
DELETE FROM store.datasets d
WHERE id = ANY ($1) AND num_nulls(first_seen) = 1 AND id = store.synthetic_id(namespace, name)
  AND (SELECT true FROM store.nodes WHERE node_id = d.id LIMIT 1) IS NULL

-- name: lost_datasets
((SELECT dataset_id FROM store.spellings UNION SELECT dataset_id FROM store.name_links UNION SELECT dataset_id FROM store.nodes
  UNION SELECT dataset_id FROM store.waiting_names) EXCEPT SELECT id FROM store.sent_datasets)
UNION
((TABLE store.temporary_nodes UNION TABLE store.case_sensitive_nodes UNION SELECT id FROM store.annotated WHERE NOT of_job)
 EXCEPT SELECT id FROM store.datasets)

-- name: delete_lost_keys
DELETE FROM store.name_keys WHERE key = ANY (ARRAY(
    SELECT key FROM store.name_keys EXCEPT SELECT unnest(ARRAY[key, base]) FROM store.spellings))

-- name: lost_jobs
(SELECT job_id FROM store.job_nodes UNION SELECT job_id FROM store.job_kinds UNION SELECT id FROM store.annotated WHERE of_job)
EXCEPT SELECT id FROM store.jobs

-- name: check
-- For each dataset: whether job versions, or else its copied facts, are filed under another node; which of it and its node
-- have rows that were made with other flags; whether the node has a CREATE that its first sight may judge; and that sight.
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
       (SELECT true FROM store.outputs WHERE node_id = node.id AND is_bare_create LIMIT 1) IS TRUE,
       (SELECT first_seen FROM store.datasets WHERE id = asked.id)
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

-- name: rule_jobs
SELECT id, namespace, name FROM store.ruled(store.rules_in_force(), 'job', ARRAY(
    SELECT (id, namespace, name)::store.sent_name FROM store.jobs WHERE id = ANY ($1)))

-- name: jobs
-- Where the latest `jobType` was sent after $3: when, and the one before.
SELECT CASE WHEN is_ahead THEN typed.at END, j.id, coalesce(n.node_id, j.id),
       CASE WHEN is_ahead THEN due.kind ->> 'integration' ELSE j.integration END,
       CASE WHEN is_ahead THEN due.kind ->> 'jobType' ELSE j.job_type END,
       CASE WHEN is_ahead THEN due.kind ->> 'processingType' ELSE j.processing_type END, j.name,
       (SELECT min(facet) FROM unnest($2::text[]) AS facet WHERE j.facets ? facet)
FROM store.jobs j
LEFT JOIN store.job_nodes n ON n.job_id = j.id
CROSS JOIN LATERAL (SELECT CASE WHEN j.last_seen > $3 THEN store.time_of(left(j.facets ->> 'jobType', 60)) END) AS typed (at)
CROSS JOIN LATERAL (SELECT typed.at > $3) AS sent (is_ahead)
CROSS JOIN LATERAL (SELECT CASE WHEN is_ahead THEN store.job_type_by(j.id, $3) END OFFSET 0) AS due (kind)
WHERE j.id = ANY ($1)

-- name: queue_runs_of_jobs
SELECT store.enqueue('backlog', ARRAY(
    SELECT run_id
    FROM (SELECT r.run_id, r.job_id, r.first_seen
          FROM store.job_versions v JOIN store.job_version_runs r ON r.version_id = v.id WHERE v.job_id = ANY ($1)
          UNION
          SELECT id, job_id, first_event_at FROM store.runs WHERE job_id = ANY ($1)
          UNION
          SELECT id, job_id, first_seen FROM store.run_parts WHERE job_id = ANY ($1)) AS own
    ORDER BY job_id, first_seen), queued_at => $2)
