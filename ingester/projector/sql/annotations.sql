-- name: are_any
SELECT EXISTS (SELECT FROM store.annotations) OR EXISTS (SELECT FROM store.annotated)

-- name: file_id
SELECT file_id FROM store.annotations LIMIT 1

-- name: entries
SELECT kind, position, namespace, name, source, target, owners, fields, tags, description, expect_every, hidden, dashboard
FROM store.annotations WHERE kind = ANY ($1) ORDER BY kind, position

-- name: nodes
SELECT node_id FROM store.nodes WHERE dataset_id = ANY ($1)

-- name: members
SELECT unnest($1::uuid[]) UNION SELECT dataset_id FROM store.nodes WHERE node_id = ANY ($1)

-- name: queue_datasets
SELECT store.enqueue('backlog', dataset_ids => $1, queued_at => $2)

-- name: datasets
-- Those of these that are nodes.
SELECT id, namespace, name FROM store.datasets d
WHERE id = ANY ($1) AND ((SELECT true FROM store.nodes WHERE dataset_id = d.id) IS NULL OR (SELECT true FROM store.nodes WHERE node_id = d.id LIMIT 1))

-- name: jobs
SELECT j.id, coalesce(n.namespace, j.namespace), coalesce(n.name, j.name)
FROM store.jobs j LEFT JOIN store.job_nodes n ON n.job_id = j.id WHERE j.id = ANY ($1)

-- name: tagged_fields
SELECT id, wanted FROM store.site_tags WHERE id = ANY ($1) AND NOT of_job AND wanted IS NOT NULL

-- name: all_datasets
SELECT id FROM store.datasets UNION SELECT id FROM store.annotated WHERE NOT of_job ORDER BY 1

-- name: all_jobs
SELECT id FROM store.jobs UNION SELECT id FROM store.annotated WHERE of_job ORDER BY 1

-- name: are_any_edges
SELECT EXISTS (SELECT FROM store.annotations WHERE kind = 'edge') OR EXISTS (SELECT FROM store.hidden_edges)
    OR EXISTS (SELECT FROM store.outputs WHERE job_node = store.site_id())

-- name: edges
-- Each with whether it is false, and whether it is to be added.
SELECT source_node, target_node, hidden IS TRUE,
       hidden IS NOT TRUE AND NOT store.is_hidden(source_node, false) AND NOT store.is_hidden(target_node, false), added_at
FROM store.annotated_edges WHERE source_node IS NOT NULL AND target_node IS NOT NULL ORDER BY position

-- name: outputs
SELECT * FROM store.outputs WHERE job_node = store.site_id()

-- name: is_any_hidden
SELECT EXISTS (SELECT FROM store.annotated WHERE is_hidden) OR EXISTS (SELECT FROM store.hidden_edges)

-- name: hidden
SELECT id, of_job FROM store.annotated WHERE id = ANY ($1) AND is_hidden

-- name: delete
WITH gone AS (DELETE FROM store.annotations RETURNING *) SELECT source, target, added_at FROM gone WHERE source_id IS NOT NULL

-- name: insert
INSERT INTO store.annotations
SELECT kind, position, namespace, name, source, target, owners, fields, tags, description, expect_every, hidden, dashboard, file_id,
       CASE WHEN hidden IS NOT TRUE AND kind = 'edge' THEN added_at END,
       CASE WHEN hidden IS NOT TRUE THEN store.name_id(source[1], source[2]) END,
       CASE WHEN hidden IS NOT TRUE THEN store.name_id(target[1], target[2]) END
FROM unnest($1::store.annotations[])

-- name: queue_ends
-- Any queued name has the projector look at all the edges.
SELECT store.enqueue('backlog', name_ids => ARRAY(
    SELECT DISTINCT unnest(ARRAY[store.name_id(source[1], source[2]), store.name_id(target[1], target[2])])
    FROM store.annotations WHERE kind = 'edge'))

-- name: matching_edges
-- A hidden edge is not in the catalog, so the facts tell whether anything would give it.
SELECT position FROM store.annotated_edges e
CROSS JOIN LATERAL (SELECT ARRAY(SELECT id FROM store.members(source_node)), ARRAY(SELECT id FROM store.members(target_node)) OFFSET 0)
    AS own (sources, targets)
WHERE hidden IS NOT TRUE
   OR (SELECT true FROM store.facet_edges WHERE source_id = ANY (sources) AND target_id = ANY (targets) LIMIT 1)
   OR (SELECT true FROM (SELECT job_id FROM store.job_edges WHERE dataset_id = ANY (sources) AND NOT is_output
                         INTERSECT
                         SELECT job_id FROM store.job_edges WHERE dataset_id = ANY (targets) AND is_output) AS joining LIMIT 1)

-- name: unknown_ends
-- That no event names a dashboard is to be expected.
SELECT position, own.name[1], own.name[2] FROM store.annotated_edges
CROSS JOIN LATERAL (VALUES (source, source_node), (target, target_node)) AS own (name, node)
WHERE (SELECT true FROM store.members(node) m JOIN store.datasets d USING (id)
       WHERE d.first_seen IS NOT NULL OR (SELECT true FROM store.facet_edges WHERE source_id = d.id LIMIT 1) LIMIT 1) IS NULL
  AND NOT EXISTS (SELECT FROM store.annotated WHERE id = node AND NOT of_job AND is_dashboard)
ORDER BY position
