-- name: members
-- What was sent up to $2 counts. A name's first CREATE with no source may be no write, and still be all that is known, so
-- it counts as a read. So does a schema of format 1, which does not say who sent it. What is stored of the time before
-- each name's change, in $3, still holds.
SELECT h.id, h.dataset_id, coalesce(n.node_id, h.dataset_id), h.content_id,
       (SELECT true FROM store.fields WHERE content_id = h.content_id AND type <> '' LIMIT 1) IS TRUE,
       first.at, last.at, last.by_id, least(read.first, created.first), greatest(read.last, created.last)
FROM unnest($1::uuid[], $3::timestamptz[]) AS asked (id, since)
CROSS JOIN LATERAL (SELECT * FROM store.facet_history WHERE dataset_id = asked.id AND facet = 'schema' OFFSET 0) h
LEFT JOIN store.nodes n ON n.dataset_id = h.dataset_id
LEFT JOIN store.member_schemas old ON old.schema_id = h.id
CROSS JOIN LATERAL (SELECT CASE WHEN old.schema_id IS NULL THEN '-infinity' ELSE since END) AS changed (at)
LEFT JOIN LATERAL (
    SELECT old.first_at WHERE old.first_at < since
    UNION ALL
    SELECT at FROM store.first_write(h.id, changed.at, $2)
    LIMIT 1) AS first (at) ON true
LEFT JOIN LATERAL (
    SELECT * FROM store.last_write(h.id, changed.at, $2) WHERE first.at IS NOT NULL
    UNION ALL
    SELECT old.last_at, old.last_by WHERE old.last_at < since
    UNION ALL
    SELECT * FROM store.last_write(h.id, first.at, changed.at)
    UNION ALL
    SELECT first.at, old.last_by WHERE first.at IS NOT NULL  -- pruned too, which a later pass will see
    LIMIT 1) AS last ON true
LEFT JOIN LATERAL (
    SELECT first, CASE WHEN last <= $2 THEN last ELSE first END
    FROM (SELECT coalesce(h.first_read, h.first_seen), coalesce(h.last_read, h.last_seen)) AS span (first, last)
    WHERE (h.first_read IS NOT NULL OR NOT h.is_written) AND first <= $2) AS read (first, last) ON true
LEFT JOIN LATERAL (
    SELECT min(schema_at), max(schema_at)
    FROM (SELECT u.schema_id, u.schema_at
          FROM (SELECT min(first_seen) AS since, max(last_seen) AS until FROM store.outputs
                WHERE node_id = coalesce(n.node_id, h.dataset_id) AND target_id = h.dataset_id AND is_bare_create) AS bare
          CROSS JOIN LATERAL (
              SELECT schema_id, schema_at FROM store.run_datasets u
              WHERE dataset_id = h.dataset_id AND is_output AND first_seen BETWEEN bare.since AND bare.until
                AND (SELECT r.status <> 'failed' AND o.is_bare_create
                     FROM store.job_version_runs r JOIN store.outputs o ON (o.version_id, o.target_id) = (r.version_id, u.dataset_id)
                     WHERE (r.run_id, r.job_id) = (u.run_id, u.job_id))
              ORDER BY first_seen FETCH FIRST ROW WITH TIES) u) AS firsts
    WHERE schema_id = h.id AND schema_at <= $2) AS created (first, last) ON true
WHERE (SELECT true FROM store.fields WHERE content_id = h.content_id LIMIT 1)

-- name: sent
SELECT node_id, content_id, has_types, true, min(first_at), max(last_at), (array_agg(last_by ORDER BY last_at DESC, last_by DESC))[1]
FROM (SELECT node_id, content_id, has_types, first_at, last_at, last_by FROM store.member_schemas WHERE node_id = ANY ($1) AND first_at IS NOT NULL
      UNION ALL
      SELECT node_id, content_id, true, at, at, run_id FROM store.carried_schemas WHERE node_id = ANY ($1)) AS written
GROUP BY 1, 2, 3
UNION ALL
SELECT node_id, content_id, has_types, false, min(first_read), max(last_read), NULL
FROM store.member_schemas WHERE node_id = ANY ($1) AND first_read IS NOT NULL GROUP BY 1, 2, 3

-- name: stores
-- To find a namespace's store is slow, so one node answers for all that are alike.
SELECT unnest(nodes), scheme, ignores_case FROM (
    SELECT array_agg(node) AS nodes, coalesce(lower(split_part(namespace, ':', 1)), '') AS scheme,
           store.ignores_case((array_agg(node))[1]) AS ignores_case
    FROM unnest($1::uuid[]) AS node LEFT JOIN store.datasets d ON d.id = node
    GROUP BY namespace, (SELECT true FROM store.case_sensitive_nodes WHERE node_id = node)) AS alike

-- name: delete_unused
DELETE FROM store.fields WHERE content_id = ANY (ARRAY(
    SELECT content FROM unnest($1::uuid[]) AS content
    WHERE coalesce((SELECT true FROM store.facet_history WHERE content_id = content LIMIT 1),
                   (SELECT true FROM store.node_fields WHERE content_id = content LIMIT 1)) IS NULL))

-- name: turns_before
-- From the last one that changed anything, the latest first.
SELECT t.* FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
LEFT JOIN LATERAL (SELECT * FROM store.schema_turns WHERE node_id = node.id AND at < node.since AND has_changes
                   ORDER BY at DESC, by_id DESC, content_id DESC LIMIT 1) AS change ON true
CROSS JOIN LATERAL (
    SELECT * FROM store.schema_turns WHERE node_id = node.id AND at < node.since AND at >= coalesce(change.at, '-infinity') OFFSET 0) t
WHERE ((t.at, t.by_id, t.content_id) < (change.at, change.by_id, change.content_id)) IS NOT TRUE
ORDER BY t.at DESC, t.by_id DESC, t.content_id DESC

-- name: writes
SELECT node.id, w.at, w.by_id, m.content_id,
       CASE r.status WHEN 'open' THEN greatest(r.first_seen, (SELECT first_seen FROM store.facet_history WHERE id = m.schema_id))
            ELSE w.at END, r.run_id
FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
JOIN store.member_schemas m ON m.node_id = node.id AND m.has_types AND m.last_at >= node.since
CROSS JOIN LATERAL (
    SELECT at, by_id, job_id FROM store.schemas_of_runs WHERE schema_id = m.schema_id AND at BETWEEN node.since AND $3
    UNION ALL
    SELECT at, event_id, NULL FROM store.declared_schemas WHERE schema_id = m.schema_id AND at BETWEEN node.since AND $3) w
LEFT JOIN store.job_version_runs r ON (r.run_id, r.job_id) = (w.by_id, w.job_id)
UNION ALL
SELECT node.id, c.at, c.run_id, c.content_id, c.at, (SELECT id FROM store.runs WHERE id = c.run_id)
FROM unnest($1, $2) AS node (id, since) JOIN store.carried_schemas c ON c.node_id = node.id AND c.at >= node.since
ORDER BY 5

-- name: turns
SELECT t.* FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
JOIN store.schema_turns t ON t.node_id = node.id AND t.at >= node.since

-- name: changes
SELECT c.* FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
JOIN store.field_changes c ON c.node_id = node.id AND c.at >= node.since
