-- As the walks over datasets, but from field to field.

-- The twin of `unquoted` in `ingester/model/merge/quoting.py`.
CREATE FUNCTION store.unquoted_field(node uuid, field text) RETURNS text STABLE
RETURN CASE WHEN field COLLATE "C" !~ '["`]' THEN field ELSE regexp_replace(field COLLATE "C", '(?<![^.])(?:"([^"`.' || coalesce((
    SELECT CASE s.quoted WHEN 'lower' THEN 'A-Z' WHEN 'upper' THEN 'a-z' END FROM store.datasets d, store.system_of(d.namespace) s
    WHERE d.id = node), '') || ']+)"|`([^"`.]+)`)(?![^.])', '\1\2', 'g') COLLATE "default" END;

CREATE FUNCTION store.column_starts(starts uuid[], field text) RETURNS store.column_node[] STABLE
RETURN ARRAY(SELECT (node, store.spelled(node, store.unquoted_field(node, field)))::store.column_node FROM unnest(starts) AS node);

-- What these steps reach from the starts, as text.
CREATE FUNCTION store.columns_along(starts text[], steps store.column_step[]) RETURNS text[] STABLE
RETURN ARRAY(
    WITH RECURSIVE step AS MATERIALIZED (
        SELECT (near, near_field)::text AS near, (far, far_field)::text AS far FROM unnest(steps)
    ), reached (place) AS (SELECT unnest(starts) UNION SELECT far FROM reached JOIN step ON near = place)
    TABLE reached);

-- A field is DIRECT if some path to it is at every step, and INDIRECT if every path is at some step.
CREATE FUNCTION store.reached_columns(starts uuid[], start_field text, max_depth integer, o store.walk_options)
RETURNS SETOF lineage.reached_column LANGUAGE plpgsql STABLE SET work_mem = '64MB' AS $$
DECLARE
    frontier store.column_node[] := store.column_starts(starts, start_field);
    first CONSTANT text[] := ARRAY(SELECT each::text FROM unnest(frontier) each);  -- as text, in which null equals null
    visited text[] := first;
    level store.column_step[];
    steps store.column_step[] := '{}';
    shown store.column_step[] := '{}';
    depths integer[] := '{}';
    direct text[];
    not_indirect text[];
BEGIN
    FOR distance IN 1 .. coalesce(max_depth, 2147483647) LOOP
        level := store.column_steps(frontier, o);
        steps := steps || level;
        SELECT array_agg(s::store.column_step), array_agg((far, far_field)::store.column_node),
               visited || array_agg((far, far_field)::text)
        INTO level, frontier, visited
        FROM (SELECT DISTINCT ON (far, far_field) * FROM unnest(level)
              WHERE (far, far_field)::text NOT IN (SELECT unnest(visited))
              -- Of several ways, show the one that carries the value most plainly.
              ORDER BY far, far_field, type IS NOT DISTINCT FROM 'INDIRECT', masking IS TRUE,
                       near, near_field, job DESC, type, subtype, masking) s;
        EXIT WHEN frontier IS NULL;
        shown := shown || level;
        depths := depths || array_fill(distance, ARRAY[cardinality(level)]);
    END LOOP;
    direct := store.columns_along(first, ARRAY(SELECT s FROM unnest(steps) s WHERE s.type = 'DIRECT'));
    not_indirect := store.columns_along(first, ARRAY(SELECT s FROM unnest(steps) s WHERE s.type IS DISTINCT FROM 'INDIRECT'));

    RETURN QUERY
    SELECT d.namespace, d.name, s.far_field, s.depth, via.namespace, via.name, s.near_field, j.namespace, j.name,
           way.type, CASE WHEN way.type IS NULL OR way.type = s.type THEN s.subtype END, s.masking
    FROM (SELECT (step).*, depth FROM (SELECT unnest(shown) AS step, unnest(depths) AS depth) AS each) s
    CROSS JOIN LATERAL (SELECT CASE
        WHEN (s.far, s.far_field)::text IN (SELECT unnest(direct)) THEN 'DIRECT'
        WHEN (s.far, s.far_field)::text NOT IN (SELECT unnest(not_indirect)) THEN 'INDIRECT'
        WHEN s.type NOT IN ('DIRECT', 'INDIRECT') THEN s.type END) AS way (type)
    CROSS JOIN store.node_name(s.far, o.limits) d
    CROSS JOIN store.node_name(s.near, o.limits) via
    LEFT JOIN store.job_name(s.job, o.limits) j ON true
    ORDER BY s.depth, d.namespace COLLATE "C", d.name COLLATE "C", s.far_field COLLATE "C";
END $$;

CREATE FUNCTION store.followed_columns(
    starts uuid[], start_field text, max_depth integer, max_edges integer, o store.walk_options
) RETURNS SETOF lineage.followed_column_edge LANGUAGE plpgsql STABLE SET work_mem = '64MB' AS $$
DECLARE
    frontier store.column_node[] := store.column_starts(starts, start_field);
    visited store.column_node[] := frontier;
    level store.column_step[];
    returned bigint;
BEGIN
    FOR distance IN 1 .. coalesce(max_depth, 2147483647) LOOP
        level := store.column_steps(frontier, o);
        RETURN QUERY
        SELECT s.namespace, s.name, CASE WHEN o.upward THEN e.far_field ELSE e.near_field END,
               t.namespace, t.name, CASE WHEN o.upward THEN e.near_field ELSE e.far_field END,
               e.namespace, e.name, e.type, e.subtype, e.masking, e.last_seen, distance, e.is_current, e.first_seen
        FROM (SELECT near, near_field, far, far_field, j.namespace, j.name, type, subtype, masking,
                     min(first_seen) AS first_seen, max(last_seen) AS last_seen, bool_or(is_current) AS is_current
              FROM unnest(level) LEFT JOIN store.job_name(job, o.limits) j ON true
              GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9 ORDER BY is_current DESC, 1, 2, 3, 4, 5, 6, 7, 8, 9 LIMIT max_edges) e
        CROSS JOIN store.node_name(CASE WHEN o.upward THEN e.far ELSE e.near END, o.limits) s
        CROSS JOIN store.node_name(CASE WHEN o.upward THEN e.near ELSE e.far END, o.limits) t
        ORDER BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10;
        GET DIAGNOSTICS returned = ROW_COUNT;
        max_edges := max_edges - returned;
        frontier := ARRAY(SELECT (far, far_field)::store.column_node FROM unnest(level)
                          EXCEPT SELECT v FROM unnest(visited) v);
        EXIT WHEN frontier = '{}' OR max_edges <= 0;
        visited := visited || frontier;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION lineage.column_upstream(
    namespace text, name text, field text, max_depth integer DEFAULT NULL, since timestamptz DEFAULT NULL,
    include_tests boolean DEFAULT false, current boolean DEFAULT false, as_of timestamptz DEFAULT NULL
) RETURNS SETOF lineage.reached_column LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM store.reached_columns(store.nodes_named(namespace, name), field, max_depth,
        store.walk_options(true, since, include_tests, current, as_of, false));
END $$;
COMMENT ON FUNCTION lineage.column_upstream IS 'The fields that feed this one or bear on its whole dataset, each once. A null `field` stands for all, and the walk passes between a struct and its members. `type` is DIRECT if some path is at every step, and INDIRECT if every path is at some step. Otherwise as `upstream`.';

CREATE OR REPLACE FUNCTION lineage.column_upstream_edges(
    namespace text, name text, field text, max_depth integer DEFAULT NULL, since timestamptz DEFAULT NULL,
    include_tests boolean DEFAULT false, current boolean DEFAULT false, as_of timestamptz DEFAULT NULL,
    max_edges integer DEFAULT NULL
) RETURNS SETOF lineage.followed_column_edge LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM store.followed_columns(store.nodes_named(namespace, name), field, max_depth, max_edges,
        store.walk_options(true, since, include_tests, current, as_of, true));
END $$;
COMMENT ON FUNCTION lineage.column_upstream_edges IS 'Every edge that `column_upstream` follows, nearest first. It stops after `max_edges`.';

CREATE OR REPLACE FUNCTION lineage.column_downstream(
    namespace text, name text, field text, max_depth integer DEFAULT NULL, since timestamptz DEFAULT NULL,
    include_tests boolean DEFAULT false, current boolean DEFAULT false, as_of timestamptz DEFAULT NULL
) RETURNS SETOF lineage.reached_column LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM store.reached_columns(store.nodes_named(namespace, name), field, max_depth,
        store.walk_options(false, since, include_tests, current, as_of, false));
END $$;
COMMENT ON FUNCTION lineage.column_downstream IS 'The fields that this one feeds, each once. A null `field` is a whole dataset, and the walk goes on from all its fields. Otherwise as `downstream`.';

CREATE OR REPLACE FUNCTION lineage.column_downstream_edges(
    namespace text, name text, field text, max_depth integer DEFAULT NULL, since timestamptz DEFAULT NULL,
    include_tests boolean DEFAULT false, current boolean DEFAULT false, as_of timestamptz DEFAULT NULL,
    max_edges integer DEFAULT NULL
) RETURNS SETOF lineage.followed_column_edge LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM store.followed_columns(store.nodes_named(namespace, name), field, max_depth, max_edges,
        store.walk_options(false, since, include_tests, current, as_of, true));
END $$;
COMMENT ON FUNCTION lineage.column_downstream_edges IS 'Every edge that `column_downstream` follows, nearest first. It stops after `max_edges`.';

CALL store.expose('lineage.column_upstream', 'lineage.column_downstream', 'lineage.column_upstream_edges',
                  'lineage.column_downstream_edges');
