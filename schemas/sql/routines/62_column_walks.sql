-- As the walk over datasets, but a node is a canonical name and a field. A null field is the whole dataset.

CREATE TYPE store.column_node AS (node uuid, field text);
CREATE TYPE store.column_visit AS (
    node uuid, field text, depth integer, via uuid, via_field text, job uuid, type text, subtype text, masking boolean);

CREATE FUNCTION store.column_steps(nodes store.column_node[], upward boolean, since timestamptz, include_tests boolean)
RETURNS TABLE (near uuid, near_field text, far uuid, far_field text, job uuid, type text, subtype text, masking boolean)
STABLE
BEGIN ATOMIC
    SELECT here.node, here.field, coalesce((SELECT node_id FROM store.nodes WHERE dataset_id = e.id), e.id), e.field,
           e.job_id, e.type, e.subtype, e.masking
    FROM unnest(nodes) here
    CROSS JOIN store.members(here.node) m
    CROSS JOIN LATERAL (  -- one field's key, or all keys
        SELECT coalesce(hashtext(here.field), -2147483648) AS low, coalesce(hashtext(here.field), 2147483647) AS high) keys
    CROSS JOIN LATERAL (
        SELECT target_id AS id, target_field AS field, job_id, c.type, c.subtype, c.masking, last_seen
        FROM store.shown_column_edges c
        WHERE NOT upward AND source_id = m.id AND store.field_key(source_field) BETWEEN low AND high
          AND (here.field IS NULL OR source_field = here.field)
        UNION ALL
        SELECT source_id, source_field, job_id, c.type, c.subtype, c.masking, last_seen
        FROM store.shown_column_edges c
        WHERE upward AND target_id = m.id AND store.field_key(target_field) BETWEEN low AND high
          AND (here.field IS NULL OR target_field = here.field)
        UNION ALL  -- what bears on the whole dataset bears on each of its fields
        SELECT source_id, source_field, job_id, c.type, c.subtype, c.masking, last_seen
        FROM store.shown_column_edges c
        WHERE upward AND target_id = m.id AND store.field_key(target_field) = 0 AND target_field IS NULL
        OFFSET 0) e
    WHERE (since IS NULL OR e.last_seen >= since)
      AND (include_tests OR (SELECT job_type FROM store.typed_jobs WHERE id = e.job_id) IS DISTINCT FROM 'TEST');
END;

CREATE FUNCTION store.column_walk(
    starts uuid[], start_field text, upward boolean, max_depth integer, since timestamptz, include_tests boolean
) RETURNS SETOF store.column_visit LANGUAGE plpgsql STABLE SET work_mem = '64MB' AS $$
DECLARE
    frontier store.column_node[] := ARRAY(SELECT (id, start_field)::store.column_node FROM unnest(starts) id);
    visited text[] := ARRAY(SELECT each::text FROM unnest(frontier) each);  -- as text, in which null equals null
    level store.column_visit[];
BEGIN
    FOR distance IN 1 .. coalesce(max_depth, 2147483647) LOOP
        SELECT array_agg((far, far_field, distance, near, near_field, job, type, subtype, masking)::store.column_visit),
               array_agg((far, far_field)::store.column_node), visited || array_agg((far, far_field)::text)
        INTO level, frontier, visited
        FROM (SELECT DISTINCT ON (far, far_field) * FROM store.column_steps(frontier, upward, since, include_tests)
              WHERE (far, far_field)::text NOT IN (SELECT unnest(visited))
              -- Of several ways, show the one that carries the value most plainly.
              ORDER BY far, far_field, type IS NOT DISTINCT FROM 'INDIRECT', masking IS TRUE,
                       near, near_field, job, type, subtype, masking) AS reached;
        EXIT WHEN frontier IS NULL;
        RETURN QUERY SELECT * FROM unnest(level);
    END LOOP;
END $$;

CREATE FUNCTION store.reached_columns(
    starts uuid[], start_field text, upward boolean, max_depth integer, since timestamptz, include_tests boolean
) RETURNS SETOF lineage.reached_column STABLE
BEGIN ATOMIC
    SELECT d.namespace, d.name, w.field, w.depth, via.namespace, via.name, w.via_field, j.namespace, j.name,
           w.type, w.subtype, w.masking
    FROM store.column_walk(starts, start_field, upward, max_depth, since, include_tests) w
    CROSS JOIN LATERAL (SELECT namespace, name FROM store.datasets WHERE id = w.node OFFSET 0) d
    CROSS JOIN LATERAL (SELECT namespace, name FROM store.datasets WHERE id = w.via OFFSET 0) via
    LEFT JOIN LATERAL (SELECT namespace, name FROM store.jobs WHERE id = w.job OFFSET 0) j ON true
    ORDER BY w.depth, d.namespace COLLATE "C", d.name COLLATE "C", w.field COLLATE "C";
END;

CREATE OR REPLACE FUNCTION lineage.column_upstream(
    namespace text, name text, field text, max_depth integer DEFAULT NULL,
    since timestamptz DEFAULT NULL, include_tests boolean DEFAULT false
) RETURNS SETOF lineage.reached_column STABLE
BEGIN ATOMIC
    SELECT * FROM store.reached_columns(store.nodes_named(namespace, name), field, true, max_depth, since, include_tests);
END;
COMMENT ON FUNCTION lineage.column_upstream IS 'The fields that feed this one or bear on its whole dataset, each once. A null `field` stands for all. Otherwise as `upstream`.';

CREATE OR REPLACE FUNCTION lineage.column_downstream(
    namespace text, name text, field text, max_depth integer DEFAULT NULL,
    since timestamptz DEFAULT NULL, include_tests boolean DEFAULT false
) RETURNS SETOF lineage.reached_column STABLE
BEGIN ATOMIC
    SELECT * FROM store.reached_columns(store.nodes_named(namespace, name), field, false, max_depth, since, include_tests);
END;
COMMENT ON FUNCTION lineage.column_downstream IS 'The fields that this one feeds, each once. A null `field` is a whole dataset, and the walk goes on from all its fields. Otherwise as `downstream`.';

CALL store.expose('lineage.column_upstream', 'lineage.column_downstream');
