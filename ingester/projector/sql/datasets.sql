-- name: members
-- What was sent up to $2 counts. $3 has producers' own facets that mark a view.
SELECT d.last_seen, d.id, coalesce(n.node_id, d.id), change.key,
       (SELECT store.time_of(change.key) FROM store.dataset_facets
        WHERE change.key IS NOT NULL AND owner_id = d.id AND name = 'lifecycleStateChange' AND normal #>> '{detail, change}' = 'DROP'),
       schema.key, (SELECT deleted FROM store.dataset_facets WHERE schema.key IS NOT NULL AND owner_id = d.id AND name = 'schema') IS TRUE,
       store.time_of(metrics.sort_key), (metrics.result ->> 'rows')::bigint, d.pruned_write_at, d.pruned_version,
       (SELECT normal ->> 'type' IN ('VIEW', 'DASHBOARD') FROM store.dataset_facets
        WHERE store.time_of(d.facets ->> 'datasetType') <= $2 AND owner_id = d.id AND name = 'datasetType') IS TRUE OR d.facets ?| $3
FROM store.datasets d
LEFT JOIN store.nodes n ON n.dataset_id = d.id
LEFT JOIN LATERAL (SELECT left(d.facets ->> 'lifecycleStateChange', 60)) AS change (key) ON store.time_of(change.key) <= $2
LEFT JOIN LATERAL (SELECT left(d.facets ->> 'schema', 60)) AS schema (key) ON store.time_of(schema.key) <= $2
LEFT JOIN LATERAL (SELECT * FROM store.latest_results WHERE (dataset_id, test_id) = (d.id, store.nil_id()) LIMIT 1) AS metrics ON true
WHERE d.id = ANY ($1)

-- name: creations
SELECT c.* FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
JOIN store.creations c ON c.node_id = node.id AND c.began_at >= node.since

-- name: bare_creates
-- Those that did not fail, with whether any name of the dataset was seen since its last drop, whether this name is a
-- partition or one that a site's rule rewrites, and whether it was ever seen.
SELECT EXISTS (SELECT FROM store.members(node.id) m CROSS JOIN store.signs(m.id, coalesce(dropped.at, '-infinity'), u.first_seen)),
       (SELECT s.key <> s.base OR s.ruled_name <> d.name FROM store.spellings s JOIN store.datasets d ON d.id = s.dataset_id
        WHERE s.dataset_id = o.target_id) IS TRUE,
       EXISTS (SELECT FROM store.signs(o.target_id, '-infinity', u.first_seen)),
       r.run_id, r.job_id, o.target_id, node.id, u.first_seen, CASE r.status WHEN 'completed' THEN r.at END, o.has_count
FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
JOIN store.outputs o ON o.node_id = node.id AND o.last_seen >= node.since AND o.is_bare_create
CROSS JOIN LATERAL (
    SELECT * FROM store.runs_between(o.version_id, '{open, completed}', node.since, 'infinity')
    UNION
    SELECT * FROM store.job_version_runs WHERE version_id = o.version_id AND last_seen > at AND last_seen >= node.since
      AND status = 'completed') r
JOIN store.run_dataset(r.run_id, r.job_id, o.target_id, true) u ON u.first_seen >= node.since
CROSS JOIN LATERAL (
    SELECT max(latest.at) FROM store.outputs gone
    CROSS JOIN unnest('{completed, declared}'::store.run_status[]) AS kind
    CROSS JOIN store.latest_run(gone.version_id, kind, u.first_seen) AS latest
    WHERE gone.node_id = node.id AND gone.is_drop) AS dropped (at)

-- name: stored_wrapped_writes
SELECT w.* FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
JOIN store.wrapped_writes w ON w.node_id = node.id AND w.ended_at >= node.since
WHERE EXISTS (SELECT FROM store.wrapped_writes)

-- name: wrapped_writes
-- The writes that lie within a wrapper's, of the same node and under the same parent. Wrappers may lie within each other.
SELECT DISTINCT ON (1, 2, 3) r.run_id, node.id, wrapper.run_id, wrapper.at
FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
JOIN store.outputs wrapping ON wrapping.node_id = node.id AND wrapping.last_seen >= node.since AND wrapping.wraps
CROSS JOIN store.runs_between(wrapping.version_id, '{open, completed, failed}', node.since, 'infinity') wrapper
JOIN LATERAL (SELECT * FROM store.outputs WHERE node_id = node.id AND last_seen >= wrapper.first_seen OFFSET 0) o ON o.is_write OR o.wraps
JOIN store.runs_between(o.version_id, '{open, completed, failed}', wrapper.first_seen, wrapper.at) r
    ON r.first_seen >= wrapper.first_seen AND r.run_id <> wrapper.run_id
WHERE EXISTS (SELECT FROM store.outputs WHERE wraps) AND (NOT o.wraps OR (r.first_seen, r.at) <> (wrapper.first_seen, wrapper.at))
  AND (SELECT true FROM store.write_status(wrapper.run_id, wrapper.job_id, wrapping.target_id))
  AND (SELECT parent_run_id FROM store.runs WHERE id = r.run_id) = (SELECT parent_run_id FROM store.runs WHERE id = wrapper.run_id)
ORDER BY 1, 2, 3, 4 DESC

-- name: last_writes
-- Among the successful writes are the last, and the last with a count.
SELECT node.id, w.ended_at, w.run_id, u.version, u.first_seen, u.row_count, substr(u.version, 29)
FROM unnest($1::uuid[]) AS node (id)
CROSS JOIN LATERAL (
    (SELECT completed_at, completed_by, job_id, target_id, has_count FROM store.outputs
     WHERE node_id = node.id AND is_listed AND is_write AND completed_at IS NOT NULL
     ORDER BY completed_at DESC, completed_by DESC FETCH FIRST ROW WITH TIES)
    UNION
    (SELECT completed_at, completed_by, job_id, target_id, has_count FROM store.outputs
     WHERE node_id = node.id AND has_count AND is_write AND completed_at IS NOT NULL
     ORDER BY completed_at DESC, completed_by DESC FETCH FIRST ROW WITH TIES)
    UNION
    (SELECT ended_at, run_id, job_id, dataset_id, has_count FROM store.creations WHERE node_id = node.id AND ended_at IS NOT NULL
     ORDER BY ended_at DESC, run_id DESC FETCH FIRST ROW WITH TIES)
    UNION
    (SELECT ended_at, run_id, job_id, dataset_id, has_count FROM store.creations
     WHERE node_id = node.id AND ended_at IS NOT NULL AND has_count
     ORDER BY ended_at DESC, run_id DESC FETCH FIRST ROW WITH TIES)) AS w (ended_at, run_id, job_id, dataset_id, has_count)
CROSS JOIN store.run_dataset(w.run_id, w.job_id, w.dataset_id, true) u

-- name: latest_members
-- Of each node's members, those that have the latest of something.
SELECT (m).* FROM (
    SELECT m, node_id, rank() OVER (PARTITION BY node_id ORDER BY change_key DESC NULLS LAST, dropped_at NULLS LAST, dataset_id) AS a,
           rank() OVER (PARTITION BY node_id ORDER BY schema_key DESC NULLS LAST, is_schema_deleted, dataset_id) AS b,
           rank() OVER (PARTITION BY node_id ORDER BY row_count IS NULL, counted_at DESC, row_count DESC, dataset_id) AS c,
           rank() OVER (PARTITION BY node_id ORDER BY pruned_write_at DESC NULLS LAST, pruned_version DESC NULLS LAST, dataset_id) AS d
    FROM store.member_facts m WHERE node_id = ANY ($1)) AS ranked
WHERE 1 IN (a, b, c, d) OR (m).is_view

-- name: drops
SELECT node_id, max(greatest(completed_at, declared_at)),
       (SELECT until = 'infinity' FROM store.node_intervals WHERE node_id = o.node_id AND NOT is_dead_end
        ORDER BY since DESC LIMIT 1) IS TRUE
FROM store.outputs o WHERE node_id = ANY ($1) AND is_drop GROUP BY node_id

-- name: flags
SELECT id, (SELECT true FROM store.temporary_nodes WHERE node_id = id) IS TRUE,
       (SELECT true FROM store.case_sensitive_nodes WHERE node_id = id) IS TRUE
FROM unnest($1::uuid[]) AS id
