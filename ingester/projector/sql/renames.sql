-- name: affected
-- The renames to these nodes, from them, and from any later name of theirs: column set, old name, old node, new node.
WITH RECURSIVE later (node) AS (
    SELECT unnest($1::uuid[])
    UNION
    SELECT o.node_id FROM later
    CROSS JOIN LATERAL (SELECT set_id FROM store.output_sources WHERE source_node = later.node AND evidence = 'rename' OFFSET 0) s
    JOIN store.outputs o ON o.source_set = s.set_id
)
SELECT o.column_set, s.source_id, s.source_node, o.node_id
FROM later
JOIN LATERAL (SELECT * FROM store.outputs WHERE node_id = later.node AND is_rename OFFSET 0) o ON o.column_set IS NOT NULL
JOIN LATERAL (SELECT * FROM store.output_sources WHERE set_id = o.source_set OFFSET 0) s ON s.evidence = 'rename'
WHERE EXISTS (SELECT FROM store.output_sources WHERE evidence = 'rename')

-- name: earlier_names
WITH RECURSIVE earlier (new, old) AS (
    SELECT NULL::uuid, unnest($1::uuid[])
    UNION
    SELECT earlier.old, s.source_node FROM earlier
    JOIN store.outputs o ON o.node_id = earlier.old
    JOIN store.output_sources s ON s.set_id = o.source_set AND s.evidence = 'rename'
)
SELECT * FROM earlier WHERE new IS NOT NULL

-- name: fields
-- Each node's fields, and those that column lineage writes into it.
SELECT node,
       ARRAY(SELECT field FROM store.node_fields n JOIN store.fields USING (content_id) WHERE n.node_id = node),
       ARRAY(SELECT DISTINCT c.target_field
             FROM (SELECT DISTINCT column_set FROM store.outputs WHERE node_id = node) o
             JOIN store.output_columns c ON c.set_id = o.column_set WHERE NOT c.is_carried AND c.target_field IS NOT NULL)
FROM unnest($1::uuid[]) AS node

-- name: later_names
WITH RECURSIVE later (node, since) AS (
    SELECT * FROM unnest($1::uuid[], $2::timestamptz[]) WHERE EXISTS (SELECT FROM store.output_sources WHERE evidence = 'rename')
    UNION
    SELECT o.node_id, later.since FROM later
    CROSS JOIN LATERAL (SELECT set_id FROM store.output_sources WHERE source_node = later.node AND evidence = 'rename' OFFSET 0) s
    JOIN store.outputs o ON o.source_set = s.set_id
)
TABLE later

-- name: recent
-- The RENAMEs to each node from a time on, as in `last`.
SELECT DISTINCT ON (1, 2, 4) node.id, r.at, r.first_seen, r.run_id, s.source_node
FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
JOIN store.outputs o ON o.node_id = node.id AND o.last_seen >= node.since AND o.is_rename
CROSS JOIN store.runs_between(o.version_id, '{completed, declared}', node.since, 'infinity') r
JOIN store.output_sources s ON s.set_id = o.source_set AND s.evidence = 'rename' AND s.source_node <> o.node_id
WHERE EXISTS (SELECT FROM store.outputs WHERE is_rename)
ORDER BY 1, 2, 4, 3 DESC, 5 DESC

-- name: carried_schemas
SELECT c.* FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
JOIN store.carried_schemas c ON c.node_id = node.id AND c.at >= node.since
WHERE EXISTS (SELECT FROM store.carried_schemas)

-- name: last
-- The last RENAME to each node that ended by a time: when, when it began, its run and the old node.
SELECT asked.id, asked.before, r.* FROM unnest($1::uuid[], $2::timestamptz[]) AS asked (id, before) CROSS JOIN LATERAL (
    SELECT r.at, r.first_seen, r.run_id, s.source_node FROM store.outputs o
    CROSS JOIN unnest('{completed, declared}'::store.run_status[]) AS kind CROSS JOIN store.latest_run(o.version_id, kind, before) r
    JOIN store.output_sources s ON s.set_id = o.source_set AND s.evidence = 'rename' AND s.source_node <> o.node_id
    WHERE o.node_id = asked.id AND o.is_rename ORDER BY 1 DESC, 3 DESC, 2 DESC, 4 DESC LIMIT 1) r
WHERE EXISTS (SELECT FROM store.outputs WHERE is_rename)

-- name: counts
-- Each node's last count by a time: when, by which run, and the count.
SELECT asked.id, asked.before, c.* FROM unnest($1::uuid[], $2::timestamptz[]) AS asked (id, before) CROSS JOIN LATERAL (
    SELECT r.at, r.run_id, u.row_count FROM store.outputs o CROSS JOIN store.latest_run(o.version_id, 'completed', before) r
    CROSS JOIN store.run_dataset(r.run_id, r.job_id, o.target_id, true) u
    WHERE o.node_id = asked.id AND o.has_count AND o.is_write AND o.completed_at IS NOT NULL
    UNION ALL
    SELECT counted_at, store.nil_id(), row_count FROM store.member_facts WHERE node_id = asked.id AND counted_at <= before AND row_count IS NOT NULL
    ORDER BY 1 DESC, 2 DESC, 3 DESC LIMIT 1) c

-- name: schemas
-- Likewise the last schema with types that was written to it, as its content.
SELECT asked.id, asked.before, s.* FROM unnest($1::uuid[], $2::timestamptz[]) AS asked (id, before) CROSS JOIN LATERAL (
    SELECT w.at, w.by_id, m.content_id FROM store.member_schemas m CROSS JOIN store.last_write(m.schema_id, m.first_at, before) w
    WHERE m.node_id = asked.id AND m.has_types AND m.first_at <= before ORDER BY 1 DESC, 2 DESC, 3 DESC LIMIT 1) s
