-- Finds what no one name holds: several words, or a column together with its dataset.

-- Patterns for ILIKE that find the two halves of `dataset.field`: a word lies within one, or is parted at one of its dots.
CREATE FUNCTION store.halves(words text[]) RETURNS TABLE (of_names text[], of_fields text[]) IMMUTABLE
BEGIN ATOMIC
    SELECT array_agg(of_name), array_agg(of_field)
    FROM unnest(words) AS word, regexp_replace(word, E'([\\\\%_])', E'\\\\\\1', 'g') AS plain CROSS JOIN LATERAL (
        SELECT '%' || plain || '%', '%' || plain || '%' WHERE cardinality(words) > 1
        UNION ALL
        SELECT '%' || left(plain, dot - 1), substr(plain, dot + 1) || '%'
        FROM generate_series(2, length(plain) - 1) AS dot WHERE substr(plain, dot, 1) = '.') AS half (of_name, of_field);
END;

CREATE OR REPLACE FUNCTION lineage.search_words(text text, max_results integer DEFAULT 50, only_kind text DEFAULT NULL)
RETURNS SETOF lineage.match LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
#variable_conflict use_column
DECLARE
    words CONSTANT text[] := array_remove(regexp_split_to_array(search_words.text, E'\\s+'), '');
    patterns CONSTANT text[] := ARRAY(SELECT (store.needle_for(word)).pattern FROM unnest(words) AS word ORDER BY length(word) DESC);
    whole CONSTANT store.needle := store.needle_for(array_to_string(words, '.'));
    limits CONSTANT text[] := store.limits();
    names text[];
    fields text[];
BEGIN
    SELECT of_names, of_fields INTO names, fields FROM store.halves(words);
    RETURN QUERY
    WITH hits (kind, id, field, description, name) AS (
        SELECT 'dataset', unnest(store.nodes_meant(id)), NULL, NULL, name FROM store.datasets
        WHERE coalesce(only_kind, 'dataset') = 'dataset' AND name ILIKE patterns[1] AND name ILIKE ALL (patterns) AND store.may_read(namespace, limits)
        UNION ALL
        SELECT 'job', id, NULL, NULL, name FROM store.jobs
        WHERE coalesce(only_kind, 'job') = 'job' AND name ILIKE patterns[1] AND name ILIKE ALL (patterns) AND store.may_read(namespace, limits)
        UNION ALL
        SELECT 'column', n.node_id, f.field, f.description, d.name || '.' || f.field
        FROM store.datasets d CROSS JOIN store.node_of(d.id) AS node JOIN store.node_fields n ON n.node_id = node.id JOIN store.fields f USING (content_id)
        WHERE coalesce(only_kind, 'column') = 'column' AND d.name ILIKE ANY (names) AND f.field ILIKE ANY (fields)
          AND d.name || '.' || f.field ILIKE ALL (patterns) AND NOT d.name ILIKE ALL (patterns) AND store.may_read(d.namespace, limits)
        UNION ALL
        SELECT 'column', n.node_id, f.field, f.description, f.field FROM store.fields f JOIN store.node_fields n USING (content_id)
        WHERE coalesce(only_kind, 'column') = 'column' AND f.field ILIKE patterns[1] AND f.field ILIKE ALL (patterns)
    ), in_line AS MATERIALIZED (
        SELECT row_number() OVER (ORDER BY rank, array_position('{dataset, job, column}', kind), length, name COLLATE "C", id, field) AS place, *
        FROM (SELECT kind, id, field, max(description) AS description, min(length(name)) AS length, min(name) AS name,
                     min(least(3, store.closeness(name, whole))) AS rank
              FROM hits GROUP BY kind, id, field) AS each
    )
    SELECT kind, namespace, name, field, description, rank FROM (
        -- Each is judged only once it is next in line, and minor ones only if there is room for them.
        SELECT is_minor, best.* FROM unnest('{false, true}'::boolean[]) AS is_minor CROSS JOIN LATERAL (
            SELECT r.place, r.kind, n.*, r.field, r.description, CASE WHEN is_minor THEN 5 ELSE r.rank END AS rank
            FROM in_line r CROSS JOIN LATERAL (
                SELECT namespace, name FROM store.jobs WHERE id = r.id AND r.kind = 'job'
                UNION ALL
                SELECT * FROM store.node_name(r.id, limits) WHERE r.kind <> 'job') n
            WHERE is_minor = (r.rank > 1 AND CASE WHEN r.kind = 'job' THEN store.is_minor_job(r.id) ELSE store.is_minor_node(r.id) END)
              AND (r.kind <> 'dataset' OR NOT store.is_mere_alias(r.id)) AND NOT store.is_hidden(r.id, r.kind = 'job')
            LIMIT max_results) AS best
        LIMIT max_results) AS found
    ORDER BY is_minor, place;
END $$;
COMMENT ON FUNCTION lineage.search_words IS 'Datasets, jobs and columns whose names hold every word of the text, in any order, best first. A column''s name is taken as `dataset.field`, so both `vip id` and `gold.vip.id` find it.';
CALL store.expose('lineage.search_words');
