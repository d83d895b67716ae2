-- Walks the graph one level at a time, so that each node is visited once.

CREATE FUNCTION store.reached(starts uuid[], max_depth integer, o store.walk_options)
RETURNS SETOF lineage.reached_dataset LANGUAGE plpgsql STABLE SET work_mem = '64MB' AS $$
DECLARE
    visited uuid[] := starts;
    frontier uuid[] := starts;
    level store.step[];
BEGIN
    FOR distance IN 1 .. coalesce(max_depth, 2147483647) LOOP
        level := store.steps(frontier, o);
        SELECT array_agg(s::store.step), array_agg(far) INTO level, frontier
        FROM (SELECT DISTINCT ON (far) * FROM unnest(level) WHERE far NOT IN (SELECT unnest(visited))
              ORDER BY far, near, job DESC) s;
        EXIT WHEN frontier IS NULL;
        RETURN QUERY
        SELECT d.namespace, d.name, distance, via.namespace, via.name, j.namespace, j.name
        FROM (SELECT near, job, array_agg(far) AS fars FROM unnest(level) GROUP BY near, job) s
        CROSS JOIN LATERAL (SELECT namespace, name FROM store.visible_datasets WHERE id = s.near OFFSET 0) via
        LEFT JOIN store.job_named(s.job) j ON true
        CROSS JOIN LATERAL (SELECT namespace, name FROM store.visible_datasets WHERE id = ANY (s.fars) OFFSET 0) d
        ORDER BY d.namespace COLLATE "C", d.name COLLATE "C";
        visited := visited || frontier;
    END LOOP;
END $$;

CREATE FUNCTION store.followed(starts uuid[], max_depth integer, max_edges integer, o store.walk_options)
RETURNS SETOF lineage.followed_edge LANGUAGE plpgsql STABLE SET work_mem = '64MB' AS $$
DECLARE
    visited uuid[] := starts;
    frontier uuid[] := starts;
    -- With a limit, a level is taken in portions, so that a thousand inputs by a thousand outputs are not all paired.
    portion CONSTANT integer := CASE WHEN max_edges IS NULL THEN 1000000 ELSE 100 END;
    nears uuid[];
    steps store.step[];
    reached uuid[];
    returned bigint;
BEGIN
    o.every := true;
    FOR distance IN 1 .. coalesce(max_depth, 2147483647) LOOP
        reached := '{}';
        FOR place IN 1 .. cardinality(frontier) BY portion LOOP
            nears := frontier[place : place + portion - 1];
            steps := store.steps(nears, o);
            RETURN QUERY
            SELECT s.namespace, s.name, t.namespace, t.name, e.namespace, e.name, e.last_seen, distance, e.is_current,
                   e.evidence, e.first_seen
            FROM (SELECT near, far, j.namespace, j.name, min(first_seen) AS first_seen, max(last_seen) AS last_seen,
                         bool_or(is_current) AS is_current,
                         (store.kinds_of_evidence())[min(array_position(store.kinds_of_evidence(), evidence))] AS evidence
                  FROM unnest(steps) LEFT JOIN store.job_named(job) j ON true
                  GROUP BY 1, 2, 3, 4 ORDER BY is_current DESC, 1, 2, 3, 4 LIMIT max_edges) e
            CROSS JOIN LATERAL (SELECT namespace, name FROM store.visible_datasets
                                WHERE id = CASE WHEN o.upward THEN e.far ELSE e.near END OFFSET 0) s
            CROSS JOIN LATERAL (SELECT namespace, name FROM store.visible_datasets
                                WHERE id = CASE WHEN o.upward THEN e.near ELSE e.far END OFFSET 0) t
            ORDER BY s.namespace, s.name, t.namespace, t.name, e.namespace, e.name;
            GET DIAGNOSTICS returned = ROW_COUNT;
            max_edges := max_edges - returned;
            IF max_edges <= 0 THEN
                RETURN;
            END IF;
            reached := reached || ARRAY(SELECT DISTINCT far FROM unnest(steps));
        END LOOP;
        frontier := ARRAY(SELECT unnest(reached) EXCEPT SELECT unnest(visited) ORDER BY 1);
        EXIT WHEN frontier = '{}';
        visited := visited || frontier;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION lineage.upstream(
    namespace text, name text, max_depth integer DEFAULT NULL, since timestamptz DEFAULT NULL,
    include_tests boolean DEFAULT false, current boolean DEFAULT false, as_of timestamptz DEFAULT NULL
) RETURNS SETOF lineage.reached_dataset LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM store.reached(store.nodes_named(namespace, name), max_depth,
        store.walk_options(true, since, include_tests, current, as_of));
END $$;
COMMENT ON FUNCTION lineage.upstream IS 'The datasets that feed this one, each once. Takes any spelling or alias. Follows no edge last seen before `since`, and no TEST job unless asked; a null `max_depth` is no limit. With `current` it follows only current edges, and with `as_of` only those that were current then.';

CREATE OR REPLACE FUNCTION lineage.upstream_edges(
    namespace text, name text, max_depth integer DEFAULT NULL, since timestamptz DEFAULT NULL,
    include_tests boolean DEFAULT false, current boolean DEFAULT false, as_of timestamptz DEFAULT NULL,
    max_edges integer DEFAULT NULL
) RETURNS SETOF lineage.followed_edge LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM store.followed(store.nodes_named(namespace, name), max_depth, max_edges,
        store.walk_options(true, since, include_tests, current, as_of));
END $$;
COMMENT ON FUNCTION lineage.upstream_edges IS 'Every edge that `upstream` follows, nearest first, for drawing the whole graph. It stops after `max_edges`.';

CREATE OR REPLACE FUNCTION lineage.downstream(
    namespace text, name text, max_depth integer DEFAULT NULL, since timestamptz DEFAULT NULL,
    include_tests boolean DEFAULT false, current boolean DEFAULT false, as_of timestamptz DEFAULT NULL
) RETURNS SETOF lineage.reached_dataset LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM store.reached(store.nodes_named(namespace, name), max_depth,
        store.walk_options(false, since, include_tests, current, as_of));
END $$;
COMMENT ON FUNCTION lineage.downstream IS 'The datasets that this one feeds, each once. Takes any spelling or alias. Follows no edge last seen before `since`, and no TEST job unless asked; a null `max_depth` is no limit. With `current` it follows only current edges, and with `as_of` only those that were current then.';

CREATE OR REPLACE FUNCTION lineage.downstream_edges(
    namespace text, name text, max_depth integer DEFAULT NULL, since timestamptz DEFAULT NULL,
    include_tests boolean DEFAULT false, current boolean DEFAULT false, as_of timestamptz DEFAULT NULL,
    max_edges integer DEFAULT NULL
) RETURNS SETOF lineage.followed_edge LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM store.followed(store.nodes_named(namespace, name), max_depth, max_edges,
        store.walk_options(false, since, include_tests, current, as_of));
END $$;
COMMENT ON FUNCTION lineage.downstream_edges IS 'Every edge that `downstream` follows, nearest first, for drawing the whole graph. It stops after `max_edges`.';

CALL store.expose('lineage.upstream', 'lineage.downstream', 'lineage.upstream_edges', 'lineage.downstream_edges');
