-- Walks the graph one level at a time, so that each node is visited once.

-- To hash all that was visited pays only for a wide level.
CREATE FUNCTION store.unvisited(nodes uuid[], visited uuid[]) RETURNS uuid[] LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF cardinality(nodes) < 20 THEN
        RETURN ARRAY(SELECT DISTINCT node FROM unnest(nodes) AS node WHERE node <> ALL (visited) ORDER BY 1);
    END IF;
    RETURN ARRAY(SELECT unnest(nodes) EXCEPT SELECT unnest(visited) ORDER BY 1);
END $$;

CREATE TYPE store.reached_node AS (node uuid, depth integer, via uuid, job uuid);

-- It stops after the level at which it has `enough`.
CREATE FUNCTION store.reached(starts uuid[], max_depth integer, enough integer, o store.walk_options)
RETURNS SETOF store.reached_node LANGUAGE plpgsql STABLE AS $$
DECLARE
    visited uuid[] := starts;
    frontier uuid[] := starts;
    level store.reached_node[];
BEGIN
    FOR distance IN 1 .. coalesce(max_depth, 2147483647) LOOP
        level := ARRAY(SELECT DISTINCT ON (far) (far, distance, near, job)::store.reached_node FROM store.steps(frontier, o)
                       ORDER BY far, near, job DESC);
        frontier := store.unvisited(ARRAY(SELECT node FROM unnest(level)), visited);
        EXIT WHEN frontier = '{}';
        RETURN QUERY SELECT * FROM unnest(level) WHERE (node IN (SELECT unnest(frontier))) IS TRUE;
        visited := visited || frontier;
        EXIT WHEN cardinality(visited) - cardinality(starts) >= enough;
    END LOOP;
END $$;

CREATE FUNCTION store.reached_datasets(starts uuid[], max_depth integer, o store.walk_options)
RETURNS SETOF lineage.reached_dataset LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    WITH named AS MATERIALIZED (
        SELECT * FROM (SELECT * FROM store.reached(starts, max_depth, NULL, o) UNION ALL SELECT DISTINCT unnest(starts), 0, NULL::uuid, NULL::uuid) r
        CROSS JOIN store.node_name(r.node, o.limits)
    )
    SELECT d.namespace, d.name, d.depth, via.namespace, via.name, j.namespace, j.name
    FROM named d JOIN named via ON via.node = d.via LEFT JOIN store.job_name(d.job, o.limits) j ON true
    ORDER BY d.depth, d.namespace COLLATE "C", d.name COLLATE "C";
END $$;

CREATE FUNCTION store.followed(starts uuid[], max_depth integer, max_edges integer, o store.walk_options)
RETURNS SETOF lineage.followed_edge LANGUAGE plpgsql STABLE SET work_mem = '64MB' AS $$
DECLARE
    visited uuid[] := starts;
    frontier uuid[] := starts;
    -- With a limit, a level is taken in portions, so that a thousand inputs by a thousand outputs are not all paired.
    portion CONSTANT integer := CASE WHEN max_edges IS NULL THEN 1000000 ELSE 100 END;
    steps store.step[];
    reached uuid[];
    returned bigint;
BEGIN
    FOR distance IN 1 .. coalesce(max_depth, 2147483647) LOOP
        reached := '{}';
        FOR place IN 1 .. cardinality(frontier) BY portion LOOP
            steps := ARRAY(SELECT s FROM store.steps(frontier[place : place + portion - 1], o) s);
            RETURN QUERY
            SELECT s.namespace, s.name, t.namespace, t.name, e.namespace, e.name, e.last_seen, distance, e.is_current,
                   e.evidence, e.first_seen
            FROM (SELECT near, far, j.namespace, j.name, min(first_seen) AS first_seen, max(last_seen) AS last_seen,
                         bool_or(is_current) AS is_current,
                         (store.kinds_of_evidence())[min(array_position(store.kinds_of_evidence(), evidence))] AS evidence
                  FROM unnest(steps) LEFT JOIN store.job_name(job, o.limits) j ON true
                  GROUP BY 1, 2, 3, 4 ORDER BY is_current DESC, 1, 2, 3, 4 LIMIT max_edges) e
            CROSS JOIN store.node_name(CASE WHEN o.upward THEN e.far ELSE e.near END, o.limits) s
            CROSS JOIN store.node_name(CASE WHEN o.upward THEN e.near ELSE e.far END, o.limits) t
            ORDER BY s.namespace, s.name, t.namespace, t.name, e.namespace, e.name;
            GET DIAGNOSTICS returned = ROW_COUNT;
            max_edges := max_edges - returned;
            IF max_edges <= 0 THEN
                RETURN;
            END IF;
            reached := reached || ARRAY(SELECT DISTINCT far FROM unnest(steps));
        END LOOP;
        frontier := store.unvisited(reached, visited);
        EXIT WHEN frontier = '{}';
        visited := visited || frontier;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION lineage.upstream(
    namespace text, name text, max_depth integer DEFAULT NULL, since timestamptz DEFAULT NULL,
    include_tests boolean DEFAULT false, current boolean DEFAULT false, as_of timestamptz DEFAULT NULL
) RETURNS SETOF lineage.reached_dataset LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM store.reached_datasets(store.nodes_named(namespace, name), max_depth,
        store.walk_options(true, since, include_tests, current, as_of, false));
END $$;
COMMENT ON FUNCTION lineage.upstream IS 'The datasets that feed this one, each once. Takes any spelling or alias. Follows no edge last seen before `since`, and no TEST job unless asked; a null `max_depth` is no limit. With `current` it follows only current edges, and with `as_of` only those that were current then.';

CREATE OR REPLACE FUNCTION lineage.upstream_edges(
    namespace text, name text, max_depth integer DEFAULT NULL, since timestamptz DEFAULT NULL,
    include_tests boolean DEFAULT false, current boolean DEFAULT false, as_of timestamptz DEFAULT NULL,
    max_edges integer DEFAULT NULL
) RETURNS SETOF lineage.followed_edge LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM store.followed(store.nodes_named(namespace, name), max_depth, max_edges,
        store.walk_options(true, since, include_tests, current, as_of, true));
END $$;
COMMENT ON FUNCTION lineage.upstream_edges IS 'Every edge that `upstream` follows, nearest first, for drawing the whole graph. It stops after `max_edges`.';

CREATE OR REPLACE FUNCTION lineage.downstream(
    namespace text, name text, max_depth integer DEFAULT NULL, since timestamptz DEFAULT NULL,
    include_tests boolean DEFAULT false, current boolean DEFAULT false, as_of timestamptz DEFAULT NULL
) RETURNS SETOF lineage.reached_dataset LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM store.reached_datasets(store.nodes_named(namespace, name), max_depth,
        store.walk_options(false, since, include_tests, current, as_of, false));
END $$;
COMMENT ON FUNCTION lineage.downstream IS 'The datasets that this one feeds, each once. Takes any spelling or alias. Follows no edge last seen before `since`, and no TEST job unless asked; a null `max_depth` is no limit. With `current` it follows only current edges, and with `as_of` only those that were current then.';

CREATE OR REPLACE FUNCTION lineage.downstream_edges(
    namespace text, name text, max_depth integer DEFAULT NULL, since timestamptz DEFAULT NULL,
    include_tests boolean DEFAULT false, current boolean DEFAULT false, as_of timestamptz DEFAULT NULL,
    max_edges integer DEFAULT NULL
) RETURNS SETOF lineage.followed_edge LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM store.followed(store.nodes_named(namespace, name), max_depth, max_edges,
        store.walk_options(false, since, include_tests, current, as_of, true));
END $$;
COMMENT ON FUNCTION lineage.downstream_edges IS 'Every edge that `downstream` follows, nearest first, for drawing the whole graph. It stops after `max_edges`.';

CALL store.expose('lineage.upstream', 'lineage.downstream', 'lineage.upstream_edges', 'lineage.downstream_edges');
