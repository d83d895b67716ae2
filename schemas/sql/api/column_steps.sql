-- One step between fields. Here a node is a canonical name and a field; a null field is the whole dataset.

CREATE TYPE store.column_node AS (node uuid, field text);
CREATE TYPE store.column_step AS (
    near uuid, near_field text, far uuid, far_field text, job uuid, type text, subtype text, masking boolean,
    first_seen timestamptz, last_seen timestamptz, is_current boolean);

CREATE FUNCTION store.is_same_field(one text, other text, ignores_case boolean) RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN ignores_case THEN lower(one COLLATE "C") = lower(other COLLATE "C") ELSE one = other END;

CREATE FUNCTION store.is_member(field text, struct text, ignores_case boolean) RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN store.is_same_field(left(field, length(struct) + 1), struct || '.', ignores_case);

CREATE FUNCTION store.fields_overlap(one text, other text, ignores_case boolean) RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN store.is_same_field(one, other, ignores_case) OR store.is_member(one, other, ignores_case) OR store.is_member(other, one, ignores_case);

-- The edges at a field, or at its struct or members, with both fields as they were sent. What bears on the whole dataset
-- bears on each of its fields, indirectly.
CREATE FUNCTION store.columns_at(node uuid, field text, ignores_case boolean, o store.walk_options)
RETURNS SETOF store.column_step STABLE
BEGIN ATOMIC
    SELECT node, c.target_field, c.source_node, c.source_field, f.job_id, CASE WHEN c.target_field IS NULL THEN 'INDIRECT' ELSE c.type END,
           c.subtype, c.masking, f.first_seen, f.last_seen, f.is_current
    FROM store.followed_outputs(o) f CROSS JOIN LATERAL (
        SELECT * FROM store.output_columns WHERE field IS NULL AND set_id = f.column_set
        UNION ALL
        SELECT * FROM store.output_columns
        WHERE field IS NOT NULL AND set_id = f.column_set AND store.field_key(target_field) = ANY (ARRAY[store.field_key(field), 0])) c
    WHERE o.upward AND f.node_id = node AND store.fields_overlap(c.target_field, field, ignores_case) IS NOT FALSE
      AND store.may_reach(c.source_node, o)
    UNION ALL
    SELECT node, c.source_field, f.node_id, c.target_field, f.job_id, CASE WHEN c.target_field IS NULL THEN 'INDIRECT' ELSE c.type END,
           c.subtype, c.masking, f.first_seen, f.last_seen, f.is_current
    FROM (SELECT * FROM store.output_columns WHERE field IS NULL AND source_node = node
          UNION ALL
          SELECT * FROM store.output_columns
          WHERE field IS NOT NULL AND source_node = node AND store.field_key(source_field) = store.field_key(field)) c
    JOIN store.followed_outputs(o) f ON f.column_set = c.set_id
    WHERE NOT o.upward AND store.fields_overlap(c.source_field, field, ignores_case) IS NOT FALSE AND store.may_reach(f.node_id, o);
END;

-- The one spelling under which walks give a field: where letter case makes no difference, the greatest that edges have.
CREATE FUNCTION store.spelled(node uuid, field text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF field IS NULL OR field = lower(field COLLATE "C") OR NOT store.ignores_case(node) THEN
        RETURN field;
    END IF;
    RETURN (SELECT greatest(field, max(near_field COLLATE "C"))
            FROM (SELECT store.walk_options(upward, NULL, true, false, NULL, true) FROM unnest('{t, f}'::boolean[]) AS upward) AS way (o),
                 store.columns_at(node, field, true, o)
            WHERE store.is_same_field(near_field, field, true));
END $$;

-- A struct that is copied takes each member along, so a walk from one member reaches no other.
CREATE FUNCTION store.far_field(step store.column_step, field text, ignores_case boolean) RETURNS text STABLE
RETURN CASE WHEN step.subtype = 'IDENTITY' AND store.is_member(field, step.near_field, ignores_case) THEN coalesce((
    SELECT min(f.field) FROM store.node_fields n JOIN store.fields f USING (content_id)
    WHERE n.node_id = step.far AND f.field = step.far_field || substr(far_field.field, length(step.near_field) + 1)), step.far_field)
ELSE step.far_field END;

-- Whether the node's schema lists all its fields, and not this one. A schema without types may list only some.
CREATE FUNCTION store.has_left(node uuid, wanted text, ignores_case boolean) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    content CONSTANT uuid := (SELECT content_id FROM store.node_fields WHERE node_id = node);
BEGIN
    RETURN NOT EXISTS (SELECT FROM store.fields WHERE content_id = content AND store.is_same_field(field, wanted, ignores_case))
       AND EXISTS (SELECT FROM store.fields WHERE content_id = content AND type <> '');
END $$;

-- What bears on a whole dataset no longer bears on a field that has left it. With Postgres's usual guess of 1,000 rows, the
-- recursion below would begin by clearing a hash table as large as `work_mem`.
CREATE FUNCTION store.direct_column_steps(nodes store.column_node[], o store.walk_options)
RETURNS SETOF store.column_step LANGUAGE plpgsql STABLE ROWS 5 AS $$
BEGIN
    RETURN QUERY
    -- To ask whether a node ignores letter case costs more than the step, so that is asked only where it decides.
    SELECT near, here.field, far,
           store.spelled(far, CASE WHEN strpos(here.field, '.') > 0 THEN store.far_field(c, here.field, store.ignores_case(near)) ELSE far_field END),
           job, type, subtype, masking, first_seen, last_seen, judged.is_current
    FROM unnest(nodes) AS here CROSS JOIN store.columns_at(here.node, here.field, true, o) c
    CROSS JOIN LATERAL (SELECT c.is_current AND NOT CASE
        WHEN near_field IS NULL AND here.field IS NOT NULL AND o.during IS NULL AND store.has_left(near, here.field, false)
        THEN store.has_left(near, here.field, store.ignores_case(near)) ELSE false END) AS judged (is_current)
    WHERE (judged.is_current OR NOT o.only_current)
      AND CASE WHEN store.fields_overlap(near_field, here.field, false) IS NOT FALSE THEN true ELSE store.ignores_case(near) END;
END $$;

-- Goes on through temporary nodes, as `store.steps` does. The way is indirect or masked if any part of it is.
CREATE FUNCTION store.column_steps(nodes store.column_node[], o store.walk_options)
RETURNS store.column_step[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE joined AS (
            SELECT * FROM store.direct_column_steps(nodes, o)
            UNION
            SELECT j.near, j.near_field, s.far, s.far_field, CASE WHEN o.upward THEN j.job ELSE s.job END,
                   CASE WHEN keeps THEN j.type ELSE s.type END, CASE WHEN keeps THEN j.subtype ELSE s.subtype END,
                   greatest(j.masking, s.masking), greatest(j.first_seen, s.first_seen),
                   least(j.last_seen, s.last_seen), j.is_current AND s.is_current
            FROM joined j JOIN store.temporary_nodes t ON t.node_id = j.far
            CROSS JOIN store.direct_column_steps(ARRAY[(t.node_id, j.far_field)::store.column_node], o) s
            CROSS JOIN LATERAL (SELECT (j.type = 'INDIRECT' OR s.subtype = 'IDENTITY') IS TRUE AS keeps) AS way
        )
        SELECT j::store.column_step FROM joined j WHERE NOT EXISTS (SELECT FROM store.temporary_nodes WHERE node_id = far));
END $$;
