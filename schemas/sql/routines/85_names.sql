-- Finds jobs and datasets by a pattern.

-- Bounded as `search` is: names that end in the pattern, shortest first, and then other matches by id.
CREATE OR REPLACE FUNCTION lineage.find_names(
    pattern text, max_each integer DEFAULT 100, only_kind text DEFAULT NULL, only_namespace text DEFAULT NULL
) RETURNS SETOF lineage.found LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_custom_plan
SET random_page_cost = 1.1 SET enable_bitmapscan = on
AS $$
DECLARE
    part CONSTANT text := '%' || replace(pattern, E'\\', E'\\\\') || '%';
    needle CONSTANT store.needle := store.needle_for(pattern);
    is_plain CONSTANT boolean := pattern !~ '[%_]';
    key CONSTANT bigint := store.namespace_key(only_namespace);
BEGIN
    IF pattern !~ '[[:alnum:]]{3}' AND NOT needle.is_pair THEN  -- it may have no trigram
        PERFORM set_config('enable_bitmapscan', 'off', true);
    END IF;
    RETURN QUERY
    WITH jobs AS NOT MATERIALIZED (
        SELECT id, namespace, name, last_seen FROM store.visible_jobs
        WHERE coalesce(only_kind, 'job') = 'job' AND CASE WHEN is_plain THEN store.holds(name, needle) ELSE name ILIKE part END
          AND (key IS NULL OR namespace_key = key)
    ), datasets AS NOT MATERIALIZED (
        SELECT id, namespace, name FROM store.listed_datasets
        WHERE coalesce(only_kind, 'dataset') = 'dataset' AND CASE WHEN is_plain THEN store.holds(name, needle) ELSE name ILIKE part END
          AND (key IS NULL OR namespace_key = key)
    )
    SELECT 'job', namespace, name, last_seen, 1
    FROM ((SELECT * FROM jobs WHERE store.ending(name) = store.ending(pattern) ORDER BY length(name), id LIMIT max_each)
          UNION
          (SELECT * FROM jobs ORDER BY id LIMIT max_each)) AS hit
    UNION ALL
    SELECT 'dataset', hit.namespace, hit.name,
           (SELECT max((SELECT last_seen FROM store.visible_datasets WHERE id = m.id)) FROM store.members(hit.node) m),
           hit.matches::integer
    FROM (SELECT DISTINCT ON (node) *, count(*) OVER (PARTITION BY node) AS matches
          FROM (SELECT *, coalesce((SELECT node_id FROM store.nodes WHERE dataset_id = each.id), id) AS node
                FROM ((SELECT * FROM datasets WHERE store.ending(name) = store.ending(pattern)
                       ORDER BY length(name), id LIMIT max_each)
                      UNION
                      (SELECT * FROM datasets ORDER BY id LIMIT max_each)) AS each) AS named
          ORDER BY node, id <> node, length(name), id) AS hit;
END $$;
COMMENT ON FUNCTION lineage.find_names IS 'Jobs and datasets whose names hold a pattern, in any letter case, where `%` is any text and `_` any character. A dataset comes once, under its canonical name if that matches. Of more than `max_each` names of a kind, it gives a fixed sample, in no order.';
