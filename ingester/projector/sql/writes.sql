-- name: sync
-- Takes nodes, each with the span in which its writes may have changed. Returns those in which they have, and from
-- when with a count. A stream that runs on has no one time of writing.
WITH node AS MATERIALIZED (
    SELECT id, since, CASE WHEN until = 'infinity' OR (SELECT true FROM store.outputs WHERE node_id = id AND is_bare_create LIMIT 1)
                           THEN 'infinity' ELSE until END AS until
    FROM unnest($1::uuid[], $2::timestamptz[], $3::timestamptz[]) AS node (id, since, until)
), sides AS (
    SELECT node.id AS node_id, w.* FROM node CROSS JOIN LATERAL (
        SELECT true AS is_new, at, run_id, CASE WHEN sum(rows) BETWEEN 0 AND 1e18 THEN sum(rows)::bigint END AS row_count FROM (
            SELECT at, run_id, CASE WHEN has_count THEN (SELECT row_count FROM store.run_dataset(sent.run_id, sent.job_id, sent.target_id, true)) END AS rows
            FROM (SELECT r.at, r.run_id, r.job_id, o.target_id, o.has_count AND NOT o.is_stream AS has_count
                  FROM store.outputs o
                  CROSS JOIN store.runs_between(o.version_id, '{completed}', since, until) r
                  WHERE o.node_id = node.id AND o.completed_at >= since AND o.is_listed AND o.is_write AND NOT o.is_test
                    AND (NOT o.is_stream OR (SELECT running_at FROM store.run_attempts WHERE run_id = r.run_id) IS NULL)
                  UNION ALL
                  SELECT ended_at, run_id, job_id, dataset_id, has_count FROM store.creations
                  WHERE node_id = node.id AND ended_at >= since) AS sent OFFSET 0) AS counted
        GROUP BY at, run_id
        UNION ALL
        SELECT false, at, run_id, row_count FROM store.writes
        WHERE node_id = node.id AND at BETWEEN since AND until AND run_id <> store.nil_id()) AS w
), changed AS (
    SELECT node_id, at, run_id, bool_or(is_new) AS is_new, max(row_count) FILTER (WHERE is_new) AS row_count, count(row_count) > 0 AS is_counted
    FROM sides GROUP BY 1, 2, 3 HAVING count(*) = 1 OR count(row_count) = 1 OR min(row_count) <> max(row_count)
), gone AS (
    DELETE FROM store.writes w USING changed c WHERE (w.node_id, w.at, w.run_id) = (c.node_id, c.at, c.run_id) AND NOT c.is_new
), kept AS (
    INSERT INTO store.writes SELECT node_id, at, run_id, row_count FROM changed WHERE is_new
    ON CONFLICT (node_id, at, run_id) DO UPDATE SET row_count = excluded.row_count
)
SELECT node_id, min(at) FILTER (WHERE is_counted) FROM changed GROUP BY 1

-- name: counts
-- Those of each node from a time on, and the $3 before it.
SELECT id, cardinality(before), before || ARRAY(
    SELECT row_count FROM store.writes WHERE node_id = id AND at >= since AND row_count IS NOT NULL ORDER BY at, run_id)
FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since) CROSS JOIN LATERAL (
    SELECT coalesce(array_agg(row_count ORDER BY at, run_id), '{}') FROM (
        SELECT * FROM store.writes WHERE node_id = id AND at < since AND row_count IS NOT NULL ORDER BY at DESC, run_id DESC LIMIT $3) AS last
) AS earlier (before)
WHERE (SELECT true FROM store.temporary_nodes WHERE node_id = id) IS NULL

-- name: counted
-- The same, as rows.
SELECT w.* FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since) CROSS JOIN LATERAL (
    (SELECT * FROM store.writes WHERE node_id = id AND at < since AND row_count IS NOT NULL ORDER BY at DESC, run_id DESC LIMIT $3)
    UNION ALL
    SELECT * FROM store.writes WHERE node_id = id AND at >= since AND row_count IS NOT NULL) AS w

-- name: histories
-- Of those that runs refresh and that are neither dropped nor hidden: what the site expects, the last $2 writes that are $3 apart,
-- and if there may be more, the first after each time that lies one of $4 before the last.
SELECT node_id, written_at, site.expect_every, times, CASE WHEN cardinality(times) = $2 THEN ARRAY(
    SELECT CASE WHEN probe < times[$2] AND probe >= (SELECT min(at) FROM store.writes WHERE node_id = s.node_id)
                THEN (SELECT min(at) FROM store.writes WHERE node_id = s.node_id AND at > probe) END
    FROM unnest($4::bigint[]) AS before, LATERAL (SELECT times[1] - before * interval '1 microsecond') AS one (probe)) END
FROM store.node_states s
LEFT JOIN LATERAL (SELECT expect_every, is_hidden FROM store.annotated WHERE id = node_id AND NOT of_job OFFSET 0) AS site ON true
CROSS JOIN LATERAL (SELECT ARRAY(SELECT at FROM store.recent_writes(node_id, $2, $3::bigint * interval '1 microsecond')) OFFSET 0) AS recent (times)
WHERE node_id = ANY ($1) AND is_refreshed AND dropped_at IS NULL AND site.is_hidden IS NOT TRUE
