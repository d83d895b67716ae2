-- Finds jobs and datasets by a pattern.

-- `%` is any text and `_` any character.
CREATE FUNCTION store.wildcard_needle(pattern text) RETURNS store.needle STABLE
RETURN CASE WHEN pattern !~ '[%_]' THEN store.needle_for(pattern)
            ELSE (pattern, '%' || replace(pattern, E'\\', E'\\\\') || '%', NULL, false, false)::store.needle END;

CREATE FUNCTION store.is_between(at timestamptz, after timestamptz, before timestamptz) RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN at IS NOT NULL AND (after IS NULL OR at > after) AND (before IS NULL OR at < before);

-- Only a plan that is made for the pattern can use an index for it. The first matches of a common text are taken from an index by name.
CREATE OR REPLACE FUNCTION lineage.list_names(
    pattern text, max_rows integer DEFAULT 100, skip integer DEFAULT 0, only_kind text DEFAULT NULL, only_namespace text DEFAULT NULL,
    after timestamptz DEFAULT NULL, before timestamptz DEFAULT NULL, latest_first boolean DEFAULT false, counted boolean DEFAULT false
) RETURNS TABLE (kind text, namespace text, name text, last_seen timestamptz, matches integer, total bigint)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
#variable_conflict use_column
DECLARE
    needle CONSTANT store.needle := store.wildcard_needle(pattern);
    of_jobs CONSTANT store.needle := store.suited(needle, 'job');
    of_datasets CONSTANT store.needle := store.suited(needle, 'dataset');
    limits CONSTANT text[] := store.limits();
    keys CONSTANT bigint[] := store.readable_keys(only_namespace);
    most CONSTANT bigint := CASE WHEN NOT counted THEN skip::bigint + max_rows END;  -- without it, no part is sorted
BEGIN
    RETURN QUERY
    WITH named AS NOT MATERIALIZED (
        SELECT * FROM store.datasets
        WHERE coalesce(only_kind, 'dataset') = 'dataset' AND store.holds(name, of_datasets) AND (keys IS NULL OR namespace_key = ANY (keys))
          AND NOT EXISTS (SELECT FROM store.hidden_datasets WHERE id = datasets.id)
    ), merged (id, node) AS (  -- the names of the datasets that have several
        SELECT dataset_id, node_id FROM store.nodes
        UNION
        SELECT node_id, node_id FROM store.nodes n WHERE NOT EXISTS (SELECT FROM store.nodes WHERE dataset_id = n.node_id)
    ), matching (kind, namespace, name, last_seen, matches) AS (
        (SELECT 'job', namespace, name, last_seen, 1 FROM store.jobs
         WHERE coalesce(only_kind, 'job') = 'job' AND store.holds(name, of_jobs) AND (keys IS NULL OR namespace_key = ANY (keys))
           AND store.is_between(last_seen, after, before) AND NOT EXISTS (SELECT FROM store.hidden_jobs WHERE id = jobs.id)
         ORDER BY CASE WHEN most IS NOT NULL AND latest_first THEN last_seen END DESC,
                  CASE WHEN most IS NOT NULL AND of_jobs.is_common THEN left(name, 400) END COLLATE "C",
                  CASE WHEN most IS NOT NULL THEN name END COLLATE "C", CASE WHEN most IS NOT NULL THEN namespace END COLLATE "C" LIMIT most)
        UNION ALL
        (SELECT 'dataset', namespace, name, last_seen, 1 FROM named
         WHERE store.is_between(last_seen, after, before) AND NOT EXISTS (SELECT FROM merged WHERE merged.id = named.id)
         ORDER BY CASE WHEN most IS NOT NULL AND latest_first THEN last_seen END DESC,
                  CASE WHEN most IS NOT NULL AND of_datasets.is_common THEN left(name, 400) END COLLATE "C",
                  CASE WHEN most IS NOT NULL THEN name END COLLATE "C", CASE WHEN most IS NOT NULL THEN namespace END COLLATE "C" LIMIT most)
        UNION ALL
        SELECT 'dataset', namespace, name, seen.at, matches
        FROM (SELECT DISTINCT ON (node) node, namespace, name, count(*) OVER (PARTITION BY node)::integer AS matches
              FROM merged JOIN named USING (id) WHERE first_seen IS NOT NULL OR id = node
              ORDER BY node, id <> node, length(name), id) AS best
        CROSS JOIN LATERAL (SELECT max(last_seen) FROM store.visible_members(node, limits)) AS seen (at)
        WHERE store.is_between(seen.at, after, before)
    )
    SELECT * FROM (SELECT *, CASE WHEN counted THEN count(*) OVER () END FROM matching
                   ORDER BY CASE WHEN latest_first THEN last_seen END DESC, name COLLATE "C", namespace COLLATE "C", kind
                   LIMIT max_rows OFFSET skip) AS page
    WHERE store.may_read(namespace, limits);
END $$;
COMMENT ON FUNCTION lineage.list_names IS 'Jobs and datasets whose names hold a pattern, in any letter case, where `%` is any text and `_` any character. They come by name, or the latest seen first. A dataset comes once, under its canonical name if that matches; `matches` counts its names that do. `after` and `before` bound `last_seen`. With `counted`, `total` is the number of rows in all pages.';

CREATE OR REPLACE FUNCTION lineage.find_names(
    pattern text, max_each integer DEFAULT 100, only_kind text DEFAULT NULL, only_namespace text DEFAULT NULL
) RETURNS SETOF lineage.found STABLE
BEGIN ATOMIC
    SELECT n.kind, n.namespace, n.name, n.last_seen, n.matches
    FROM unnest('{job, dataset}'::text[]) AS each (kind), lineage.list_names(pattern, max_each, 0, each.kind, only_namespace) n
    WHERE each.kind = coalesce(only_kind, each.kind);
END;
COMMENT ON FUNCTION lineage.find_names IS 'The first `max_each` jobs of `list_names`, and as many datasets.';

CALL store.expose('lineage.list_names', 'lineage.find_names');
