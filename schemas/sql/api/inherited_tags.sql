-- A column's tags follow its value. The walk has no limits, so that a hidden path never makes a value look masked.

CREATE TYPE store.column_tag AS (node uuid, field text, key text, value text);

-- Where these tags go, among the nodes `within` if those are given. Each column is stepped from once, however many tags reach it.
CREATE FUNCTION store.inherit(tags store.column_tag[], within uuid[])
RETURNS TABLE (node uuid, namespace text, name text, field text, key text, value text, source_namespace text, source_name text,
               source_field text, masked boolean)
LANGUAGE plpgsql STABLE SET work_mem = '64MB' AS $$
#variable_conflict use_column
DECLARE
    limits CONSTANT text[] := store.limits();
    o store.walk_options := store.walk_options(false, NULL, false, true, NULL, true);
    frontier store.column_node[];
    visited store.column_node[];
    level store.column_step[];
    steps store.column_step[] := '{}';
BEGIN
    o.limits := '{}';
    frontier := ARRAY(SELECT DISTINCT (node, store.spelled(node, field))::store.column_node FROM unnest(tags));
    visited := frontier;
    WHILE frontier <> '{}' LOOP
        level := ARRAY(SELECT s FROM unnest(store.column_steps(frontier, o)) s
                       WHERE far_field IS NOT NULL AND type IS DISTINCT FROM 'INDIRECT' AND (within IS NULL OR far IN (SELECT unnest(within))));
        steps := steps || level;
        frontier := ARRAY(SELECT (far, far_field)::store.column_node FROM unnest(level) EXCEPT SELECT v FROM unnest(visited) v);
        visited := visited || frontier;
    END LOOP;

    RETURN QUERY SELECT r.node, d.namespace, d.name, r.field, r.key, r.value, s.namespace, s.name, r.source_field, r.masked
    FROM store.spread(tags, steps) r CROSS JOIN store.node_name(r.node, limits) d CROSS JOIN store.node_name(r.source_node, limits) s;
END $$;

-- Postgres knows nothing of an array's rows, and would compare each step with each column that is reached.
CREATE FUNCTION store.spread(tags store.column_tag[], steps store.column_step[])
RETURNS TABLE (node uuid, field text, key text, value text, source_node uuid, source_field text, masked boolean)
LANGUAGE plpgsql STABLE SET enable_nestloop = off SET enable_mergejoin = off AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH RECURSIVE tagged AS MATERIALIZED (
        SELECT DISTINCT node, store.spelled(node, field) AS field, key, value FROM unnest(tags)
    ), step AS MATERIALIZED (
        SELECT near, near_field, far, far_field, bool_and(masking IS TRUE) AS masks FROM unnest(steps) GROUP BY 1, 2, 3, 4
    ), reached (source_node, source_field, node, field, masked) AS (
        SELECT node, field, node, field, false FROM tagged
        UNION
        SELECT source_node, source_field, far, far_field, masked OR masks FROM reached JOIN step ON (near, near_field) = (node, field)
    )
    SELECT r.node, r.field, t.key, t.value, t.node, t.field, bool_and(r.masked)
    FROM reached r JOIN tagged t ON (t.node, t.field) = (r.source_node, r.source_field)
    WHERE (r.node, r.field) <> (t.node, t.field) GROUP BY 1, 2, 3, 4, 5, 6;
END $$;

-- Of the datasets that the reader may see. A tag is its key, or `key=value`, in any letter case; null is any.
CREATE FUNCTION store.column_tags(nodes uuid[], tag text) RETURNS store.column_tag[]
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    RETURN ARRAY(
        SELECT ((SELECT id FROM store.node_of(store.name_id(namespace, name))), field, key, value)::store.column_tag FROM (
            SELECT * FROM lineage.dataset_tags WHERE nodes IS NULL
            UNION ALL
            SELECT t.* FROM unnest(nodes) AS node CROSS JOIN store.members(node) m JOIN store.datasets d ON d.id = m.id
            CROSS JOIN LATERAL (SELECT * FROM lineage.dataset_tags WHERE namespace = d.namespace AND name = d.name OFFSET 0) t) AS tags
        WHERE field IS NOT NULL AND (tag IS NULL OR lower(tag) IN (lower(key), lower(key || '=' || value))));
END $$;

CREATE OR REPLACE FUNCTION lineage.find_inherited_tags(tag text DEFAULT NULL, in_namespace text DEFAULT NULL, in_name text DEFAULT NULL)
RETURNS TABLE (namespace text, name text, field text, key text, value text, source_namespace text, source_name text, source_field text,
               masked boolean) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    up store.walk_options := store.walk_options(true, NULL, false, true, NULL, false);
    targets uuid[];
    within uuid[];
BEGIN
    IF coalesce(in_namespace, in_name) IS NOT NULL THEN
        up.limits := '{}';
        targets := coalesce(store.nodes_named(in_namespace, in_name), '{}');
        within := targets || ARRAY(SELECT node FROM store.reached(targets, NULL, NULL, up));
    END IF;
    RETURN QUERY
    SELECT t.namespace, t.name, field, key, value, source_namespace, source_name, source_field, masked
    FROM store.inherit(store.column_tags(within, tag), within) t WHERE targets IS NULL OR node = ANY (targets)
    ORDER BY t.name COLLATE "C", t.namespace COLLATE "C", field COLLATE "C", key COLLATE "C", value COLLATE "C",
             source_name COLLATE "C", source_namespace COLLATE "C", source_field COLLATE "C";
END $$;
COMMENT ON FUNCTION lineage.find_inherited_tags IS 'The rows of `inherited_tags` for one tag, or into one dataset, without working out the rest. `tag` is a key or `key=value`, in any letter case. The dataset may have any spelling.';
CALL store.expose('lineage.find_inherited_tags');

CREATE OR REPLACE VIEW lineage.inherited_tags AS
SELECT * FROM lineage.find_inherited_tags() WHERE (SELECT store.has_rights());

CALL store.describe('inherited_tags', 'Where the tags of columns end up. A tag follows the value along current column edges that are not INDIRECT, and has a row for each tagged column that it comes from. Each query works out all of it; `find_inherited_tags` does only a part.',
    'namespace', 'The namespace that goes with `name`.',
    'name', 'The canonical name of the dataset that the value reaches.',
    'field', 'Its field.',
    'key', 'The key of the tag.',
    'value', 'Its value.',
    'source_namespace', 'The namespace that goes with `source_name`.',
    'source_name', 'The canonical name of the dataset that has the tag in `dataset_tags`.',
    'source_field', 'The field that has it.',
    'masked', 'Whether every path from there hides the value at some step, as by a hash.');
