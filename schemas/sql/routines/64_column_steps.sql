-- One step between fields. Here a node is a canonical name and a field; a null field is the whole dataset.

CREATE TYPE store.column_node AS (node uuid, field text);
CREATE TYPE store.column_step AS (
    near uuid, near_field text, far uuid, far_field text, job uuid, type text, subtype text, masking boolean,
    first_seen timestamptz, last_seen timestamptz, is_current boolean);

-- The edges that facets have claimed at a field, by the names that were sent. What bears on the whole dataset bears
-- on each of its fields.
CREATE FUNCTION store.columns_at(dataset uuid, field text, ignores_case boolean, upward boolean)
RETURNS SETOF store.claimed_columns STABLE
BEGIN ATOMIC
    SELECT c.*
    FROM (SELECT CASE WHEN field IS NULL THEN -2147483648 ELSE store.field_key(field) END AS low,
                 CASE WHEN field IS NULL THEN 2147483647 ELSE store.field_key(field) END AS high OFFSET 0) AS keys
    CROSS JOIN LATERAL (
        SELECT * FROM store.claimed_columns
        WHERE NOT upward AND source_id = dataset AND store.field_key(source_field) BETWEEN low AND high
        UNION ALL
        SELECT * FROM store.claimed_columns
        WHERE upward AND target_id = dataset AND store.field_key(target_field) BETWEEN low AND high
        UNION ALL
        SELECT * FROM store.claimed_columns
        WHERE upward AND field IS NOT NULL AND target_id = dataset AND store.field_key(target_field) = 0 AND target_field IS NULL
        UNION ALL
        SELECT * FROM store.renamed_columns WHERE NOT upward AND source_id = dataset
        UNION ALL
        SELECT * FROM store.renamed_columns WHERE upward AND target_id = dataset
        OFFSET 0) c
    CROSS JOIN LATERAL (SELECT CASE WHEN upward THEN c.target_field ELSE c.source_field END AS sent) AS near
    WHERE (CASE WHEN ignores_case THEN lower(sent COLLATE "C") = lower(field COLLATE "C") ELSE sent = field END) IS NOT FALSE;
END;

-- The one spelling under which walks give a field: where letter case makes no difference, the greatest that edges have.
CREATE FUNCTION store.spelled(node uuid, field text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF field IS NULL OR field = lower(field COLLATE "C") OR NOT store.ignores_case(node) THEN
        RETURN field;
    END IF;
    RETURN (SELECT greatest(field, max(CASE WHEN upward THEN target_field ELSE source_field END COLLATE "C"))
            FROM store.members(node) m, unnest(ARRAY[true, false]) AS upward, store.columns_at(m.id, field, true, upward));
END $$;

-- The keys of the node's fields, or null unless its schema lists them all. One without types may list only some.
CREATE FUNCTION store.field_name_keys(node uuid, ignores_case boolean) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT array_agg(store.field_name_key(f.field, ignores_case))
            FROM jsonb_to_recordset(store.node_fields(node)) AS f (field text, type text) HAVING bool_or(f.type <> ''));
END $$;

-- What bears on a whole dataset no longer bears on a field that has left it.
CREATE FUNCTION store.direct_column_steps(nodes store.column_node[], o store.walk_options)
RETURNS store.column_step[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT (e.near, e.near_field, e.far, e.far_field, c.job_id, e.type, e.subtype, e.masking, c.first_seen,
                least(c.last_seen, o.as_of), c.is_current AND NOT claim.has_left)::store.column_step
        FROM (SELECT history_id, target_id, is_stated OR is_rename AS is_firm, has_left,
                     array_agg((here.node, field, far.node,
                                store.spelled(far.node, far_field), NULL, type, subtype, masking, NULL, NULL, NULL)
                               ::store.column_step) AS edges
              FROM (SELECT node, store.ignores_case(node), array_agg(field) AS fields FROM unnest(nodes) GROUP BY node) AS here
              CROSS JOIN LATERAL (  -- the schema is read once for a node, and only if it is needed
                  SELECT field, sent.*,
                         CASE WHEN o.upward AND target_field IS NULL AND field IS NOT NULL AND o.as_of IS NULL
                                   AND (o.only_current OR o.every)
                              THEN (store.field_name_key(field, here.ignores_case)
                                    <> ALL ((SELECT store.field_name_keys(here.node, here.ignores_case))::text[])) IS TRUE
                              ELSE false END AS has_left
                  FROM store.members(here.node) m
                  CROSS JOIN unnest(here.fields) AS field
                  CROSS JOIN store.columns_at(m.id, field, here.ignores_case, o.upward) AS sent OFFSET 0) AS near
              CROSS JOIN LATERAL (
                  SELECT CASE WHEN o.upward THEN source_id ELSE target_id END AS far_id,
                         CASE WHEN o.upward THEN source_field ELSE target_field END AS far_field) AS ends
              CROSS JOIN LATERAL (
                  SELECT coalesce((SELECT node_id FROM store.visible_nodes WHERE dataset_id = far_id), far_id) AS node OFFSET 0) AS far
              GROUP BY 1, 2, 3, 4) AS claim
        CROSS JOIN LATERAL (
            SELECT *, (o.only_current OR o.every) AND store.is_current(version_id, dataset_id, false, o.as_of) AS is_current
            FROM store.claims
            WHERE history_id = claim.history_id AND dataset_id = claim.target_id AND last_seen >= o.since
              AND (claim.is_firm OR traits & 128 = 0)
              AND (o.include_tests OR (SELECT job_type FROM store.typed_jobs WHERE id = job_id) IS DISTINCT FROM 'TEST')
            OFFSET 0) c
        CROSS JOIN unnest(claim.edges) e
        WHERE (c.is_current AND NOT claim.has_left) OR NOT o.only_current);
END $$;

-- Goes on through temporary nodes, as `store.steps` does. The way is indirect or masked if any part of it is.
CREATE FUNCTION store.column_steps(nodes store.column_node[], o store.walk_options)
RETURNS store.column_step[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    steps CONSTANT store.column_step[] := store.direct_column_steps(nodes, o);
    fresh store.column_step[] := steps;
    beyond store.column_step[];
    frontier store.column_node[];
    passed store.column_node[] := '{}';
    onward jsonb;
BEGIN
    LOOP
        frontier := ARRAY(SELECT (far, far_field)::store.column_node FROM unnest(fresh)
                          WHERE (SELECT true FROM store.temporary_nodes WHERE node_id = far)
                          EXCEPT SELECT p FROM unnest(passed) p);
        EXIT WHEN frontier = '{}';
        fresh := store.direct_column_steps(frontier, o);
        beyond := beyond || fresh;
        passed := passed || frontier;
    END LOOP;
    IF passed = '{}' THEN
        RETURN steps;
    END IF;
    SELECT jsonb_object_agg(node, ways) INTO onward
    FROM (SELECT (near, near_field)::text AS node, jsonb_agg(s) AS ways FROM unnest(beyond) s GROUP BY 1) AS each;
    RETURN ARRAY(
        WITH RECURSIVE joined AS (
            SELECT * FROM unnest(steps)
            UNION
            SELECT j.near, j.near_field, s.far, s.far_field, CASE WHEN o.upward THEN j.job ELSE s.job END,
                   CASE WHEN keeps THEN j.type ELSE s.type END, CASE WHEN keeps THEN j.subtype ELSE s.subtype END,
                   greatest(j.masking, s.masking), greatest(j.first_seen, s.first_seen),
                   least(j.last_seen, s.last_seen), j.is_current AND s.is_current
            FROM joined j
            CROSS JOIN jsonb_populate_recordset(NULL::store.column_step, onward -> (j.far, j.far_field)::text) s
            CROSS JOIN LATERAL (SELECT (j.type = 'INDIRECT' OR s.subtype = 'IDENTITY') IS TRUE AS keeps) AS way
        )
        SELECT j::store.column_step FROM joined j WHERE far NOT IN (SELECT node FROM unnest(passed)));
END $$;
