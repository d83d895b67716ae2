-- Walks the graph one level at a time, so that each node is visited once. A node is a canonical name.
-- `OFFSET 0` fixes the order of look-ups: each starts from what the one before it found.

-- The edges that lead on from these nodes. Unless `every` is set, a flow is left from only one of them, which
-- reaches the same nodes without pairing a thousand inputs with a thousand outputs.
CREATE FUNCTION store.steps(nodes uuid[], upward boolean, since timestamptz, include_tests boolean, every boolean)
RETURNS TABLE (near uuid, far uuid, job uuid, seen timestamptz) STABLE
BEGIN ATOMIC
    WITH here AS MATERIALIZED (
        SELECT node, m.id FROM unnest(nodes) AS node CROSS JOIN store.members(node) m
    ), entered AS (
        SELECT DISTINCT ON (f.id, CASE WHEN every THEN here.node END) here.node, f.*
        FROM here
        CROSS JOIN LATERAL (SELECT flow_id FROM store.flow_datasets
                            WHERE dataset_id = here.id AND is_output = upward OFFSET 0) d
        CROSS JOIN LATERAL (SELECT id, job_id, last_seen FROM store.flows WHERE id = d.flow_id OFFSET 0) f
        WHERE NOT upward
           OR (SELECT true FROM store.stated_edges WHERE target_id = here.id AND job_id = f.job_id LIMIT 1) IS NULL
        ORDER BY f.id, CASE WHEN every THEN here.node END, here.node
    ), ways AS (
        SELECT f.node, f.job_id, f.last_seen, ARRAY(
            SELECT dataset_id FROM store.flow_datasets d
            WHERE flow_id = f.id AND is_output = (NOT upward)
              AND (upward OR (SELECT true FROM store.stated_edges
                              WHERE target_id = d.dataset_id AND job_id = f.job_id LIMIT 1) IS NULL)) AS ends
        FROM entered f
        UNION ALL
        SELECT here.node, e.job_id, (SELECT last_seen FROM store.facet_history WHERE id = e.history_id), ARRAY[e.id]
        FROM here CROSS JOIN LATERAL (
            SELECT history_id, job_id, source_id AS id FROM store.stated_edges
            WHERE upward AND target_id = here.id AND source_id <> store.nobody()
            UNION ALL
            SELECT history_id, job_id, target_id FROM store.stated_edges
            WHERE NOT upward AND source_id = here.id AND source_id <> store.nobody() OFFSET 0) e
    )
    SELECT w.node, coalesce((SELECT node_id FROM store.nodes WHERE dataset_id = w.id), w.id), w.job_id, w.last_seen
    FROM (SELECT node, job_id, last_seen, unnest(ends) AS id FROM ways
          WHERE (since IS NULL OR last_seen >= since)
            AND (include_tests OR (SELECT job_type FROM store.typed_jobs WHERE id = job_id) IS DISTINCT FROM 'TEST')) w;
END;

CREATE TYPE store.visit AS (node uuid, depth integer, via uuid, job uuid);

CREATE FUNCTION store.walk(starts uuid[], upward boolean, max_depth integer, since timestamptz, include_tests boolean)
RETURNS SETOF store.visit LANGUAGE plpgsql STABLE SET work_mem = '64MB' AS $$
DECLARE
    visited uuid[] := starts;
    frontier uuid[] := starts;
    level store.visit[];
BEGIN
    FOR distance IN 1 .. coalesce(max_depth, 2147483647) LOOP
        SELECT array_agg((far, distance, near, job)::store.visit), array_agg(far) INTO level, frontier
        FROM (SELECT DISTINCT ON (far) * FROM store.steps(frontier, upward, since, include_tests, false)
              WHERE far NOT IN (SELECT unnest(visited))
              ORDER BY far, near, job) AS reached;
        EXIT WHEN frontier IS NULL;
        RETURN QUERY SELECT * FROM unnest(level);
        visited := visited || frontier;
    END LOOP;
END $$;

CREATE FUNCTION store.reached(starts uuid[], upward boolean, max_depth integer, since timestamptz, include_tests boolean)
RETURNS SETOF lineage.reached_dataset STABLE
BEGIN ATOMIC
    SELECT d.namespace, d.name, w.depth, via.namespace, via.name, j.namespace, j.name
    FROM store.walk(starts, upward, max_depth, since, include_tests) w
    CROSS JOIN LATERAL (SELECT namespace, name FROM store.datasets WHERE id = w.node OFFSET 0) d
    CROSS JOIN LATERAL (SELECT namespace, name FROM store.datasets WHERE id = w.via OFFSET 0) via
    LEFT JOIN LATERAL (SELECT namespace, name FROM store.jobs WHERE id = w.job OFFSET 0) j ON true
    ORDER BY w.depth, d.namespace COLLATE "C", d.name COLLATE "C";
END;

CREATE FUNCTION store.followed(starts uuid[], upward boolean, max_depth integer, since timestamptz, include_tests boolean)
RETURNS SETOF lineage.followed_edge STABLE
BEGIN ATOMIC
    SELECT s.namespace, s.name, t.namespace, t.name, j.namespace, j.name, e.seen, e.depth
    FROM (SELECT level.depth + 1 AS depth, step.near, step.far, step.job, max(step.seen) AS seen
          FROM (SELECT 0 AS depth, starts AS nodes WHERE coalesce(max_depth, 1) > 0
                UNION ALL
                SELECT depth, array_agg(node)
                FROM store.walk(starts, upward, max_depth - 1, since, include_tests)
                GROUP BY depth) AS level
          CROSS JOIN store.steps(level.nodes, upward, since, include_tests, true) step
          GROUP BY 1, 2, 3, 4) e
    CROSS JOIN LATERAL (SELECT namespace, name FROM store.datasets
                        WHERE id = CASE WHEN upward THEN e.far ELSE e.near END OFFSET 0) s
    CROSS JOIN LATERAL (SELECT namespace, name FROM store.datasets
                        WHERE id = CASE WHEN upward THEN e.near ELSE e.far END OFFSET 0) t
    LEFT JOIN LATERAL (SELECT namespace, name FROM store.jobs WHERE id = e.job OFFSET 0) j ON true
    ORDER BY e.depth, s.namespace, s.name, t.namespace, t.name, j.namespace, j.name;
END;

CREATE OR REPLACE FUNCTION lineage.upstream(
    namespace text, name text, max_depth integer DEFAULT NULL,
    since timestamptz DEFAULT NULL, include_tests boolean DEFAULT false
) RETURNS SETOF lineage.reached_dataset STABLE
BEGIN ATOMIC
    SELECT * FROM store.reached(store.nodes_named(namespace, name), true, max_depth, since, include_tests);
END;
COMMENT ON FUNCTION lineage.upstream IS 'The datasets that feed this one, each once. Takes any alias. Follows no edge last seen before `since`, and no TEST job unless asked; a null `max_depth` is no limit.';

CREATE OR REPLACE FUNCTION lineage.downstream(
    namespace text, name text, max_depth integer DEFAULT NULL,
    since timestamptz DEFAULT NULL, include_tests boolean DEFAULT false
) RETURNS SETOF lineage.reached_dataset STABLE
BEGIN ATOMIC
    SELECT * FROM store.reached(store.nodes_named(namespace, name), false, max_depth, since, include_tests);
END;
COMMENT ON FUNCTION lineage.downstream IS 'The datasets that this one feeds, each once. Takes any alias. Follows no edge last seen before `since`, and no TEST job unless asked; a null `max_depth` is no limit.';

CREATE OR REPLACE FUNCTION lineage.upstream_edges(
    namespace text, name text, max_depth integer DEFAULT NULL,
    since timestamptz DEFAULT NULL, include_tests boolean DEFAULT false
) RETURNS SETOF lineage.followed_edge STABLE
BEGIN ATOMIC
    SELECT * FROM store.followed(store.nodes_named(namespace, name), true, max_depth, since, include_tests);
END;
COMMENT ON FUNCTION lineage.upstream_edges IS 'Every edge that `upstream` follows, for drawing the whole graph.';

CREATE OR REPLACE FUNCTION lineage.downstream_edges(
    namespace text, name text, max_depth integer DEFAULT NULL,
    since timestamptz DEFAULT NULL, include_tests boolean DEFAULT false
) RETURNS SETOF lineage.followed_edge STABLE
BEGIN ATOMIC
    SELECT * FROM store.followed(store.nodes_named(namespace, name), false, max_depth, since, include_tests);
END;
COMMENT ON FUNCTION lineage.downstream_edges IS 'Every edge that `downstream` follows, for drawing the whole graph.';

CALL store.expose('lineage.upstream', 'lineage.downstream', 'lineage.upstream_edges', 'lineage.downstream_edges');
