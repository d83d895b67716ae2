-- name: all_nodes
SELECT node_id FROM store.missed_writes UNION SELECT node_id FROM store.stale_roots UNION SELECT node_id FROM store.stale_nodes
UNION SELECT node_id FROM store.stale_waits

-- name: written_roots
-- Takes nodes, each with the time from which its writes have changed.
SELECT r.node_id FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
JOIN store.stale_roots r ON r.node_id = node.id AND node.since <= greatest(r.since, r.until)
WHERE EXISTS (SELECT FROM store.stale_roots)

-- name: written
-- Takes the same.
SELECT w.* FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
JOIN store.stale_waits w ON w.node_id = node.id AND node.since <= w.until
WHERE EXISTS (SELECT FROM store.stale_waits)

-- name: rewired
-- Takes nodes, source sets, and how many outputs that join the two have become or ceased to be current. It matters only if
-- a source has ever been stale, and no other output joins them.
SELECT turned.node_id FROM unnest($1::uuid[], $2::uuid[], $3::integer[]) AS turned (node_id, set_id, count)
WHERE EXISTS (SELECT FROM store.stale_nodes) AND CASE WHEN (
    SELECT true FROM store.output_sources s JOIN store.stale_nodes ON stale_nodes.node_id = s.source_node WHERE s.set_id = turned.set_id LIMIT 1)
THEN (SELECT true FROM store.outputs o WHERE o.source_set = turned.set_id AND o.node_id = turned.node_id AND o.is_current AND NOT o.is_test
      OFFSET turned.count LIMIT 1) IS NULL END

-- name: causes
-- With the last write before a failed test.
SELECT node, tested, cause.*, coalesce(write.at, '-infinity'), coalesce(write.run_id, store.nil_id())
FROM unnest($1::uuid[]) AS node CROSS JOIN unnest('{false, true}'::boolean[]) AS tested
CROSS JOIN LATERAL (
    SELECT run_id, job_id, since FROM store.missed_writes WHERE node_id = node AND is_tested = tested AND is_cause
    ORDER BY since DESC, run_id DESC, job_id DESC LIMIT 1) AS cause
LEFT JOIN LATERAL (
    SELECT r.at, r.run_id FROM store.outputs o CROSS JOIN store.latest_run(o.version_id, 'completed', cause.since) r
    WHERE tested AND o.node_id = node AND o.is_listed AND o.is_write AND o.completed_at >= coalesce((
        SELECT max(completed_at) FROM store.outputs WHERE node_id = node AND is_listed AND is_write AND completed_at <= cause.since), '-infinity')
    ORDER BY r.at DESC, r.run_id DESC LIMIT 1) AS write ON true

-- name: next_writes
-- The first write of each node to end after a time. If a run is given, which wrote a source then, the write must be that run's
-- or have begun since. A stream reads all the while, so it counts from that time or its start. Its runs may overlap, but one
-- that began before the first to end has ended within its own length of that start.
SELECT asked.*, w.* FROM unnest($1::uuid[], $2::timestamptz[], $3::uuid[]) AS asked (id, after, by_id)
CROSS JOIN LATERAL (
    SELECT r.* FROM store.outputs o
    CROSS JOIN LATERAL (
        SELECT * FROM store.job_version_runs
        WHERE version_id = o.version_id AND status = 'completed' AND at >= after
          AND (o.is_stream OR first_seen >= after OR run_id = coalesce(by_id, run_id))
        ORDER BY at, run_id LIMIT 1) AS first
    CROSS JOIN LATERAL (
        SELECT first.at, first.run_id WHERE NOT o.is_stream
        UNION ALL
        SELECT alike.* FROM generate_series(0, 10) AS wanted CROSS JOIN LATERAL (
            SELECT greatest(after, first_seen), run_id FROM store.job_version_runs
            WHERE version_id = o.version_id AND magnitude = wanted
              AND at BETWEEN after AND greatest(after, first.first_seen) + make_interval(secs => 16.0 ^ wanted)
            ORDER BY 1, 2 LIMIT 1) AS alike
        WHERE o.is_stream) r
    WHERE o.node_id = asked.id AND o.completed_at >= after AND o.is_listed AND o.is_write
    UNION ALL
    (SELECT ended_at, run_id FROM store.creations WHERE node_id = asked.id AND ended_at >= after ORDER BY 1, 2 LIMIT 1)
    UNION ALL
    SELECT written_at, store.nil_id() FROM store.node_states WHERE node_id = asked.id AND written_at >= after AND written_by IS NULL
    ORDER BY 1, 2 LIMIT 1) w

-- name: downstream
-- These nodes and all that is currently downstream, each with the sets of its sources.
WITH RECURSIVE region (id) AS (
    SELECT unnest($1::uuid[])
    UNION
    SELECT o.node_id FROM region JOIN store.output_sources s ON s.source_node = region.id
    JOIN store.outputs o ON o.source_set = s.set_id AND o.is_current AND NOT o.is_test
)
SELECT id, (SELECT true FROM store.temporary_nodes WHERE node_id = node.id) IS TRUE AS is_temporary, ((SELECT is_refreshed FROM store.node_states WHERE node_id = node.id) IS NOT TRUE) AS follows_sources,
       ARRAY(SELECT DISTINCT source_set FROM store.outputs
             WHERE node_id = node.id AND is_current AND NOT is_test AND source_set IS NOT NULL) AS source_sets
FROM region AS node

-- name: sources
SELECT id, ARRAY(SELECT source_node FROM store.output_sources WHERE set_id = id) FROM unnest($1::uuid[]) AS id
