-- Search is plain ILIKE, so it gives the same answers with trigram indexes and without.

-- 1 if the text is the whole name, 2 if it is its last part, 3 if it is any other, else 4.
CREATE FUNCTION store.closeness(name text, wanted text, pattern text) RETURNS integer IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN name NOT ILIKE pattern THEN 4
            WHEN length(name) = length(wanted) THEN 1
            WHEN ascii(right(name, length(wanted) + 1)) IN (ascii('.'), ascii('/'), ascii(':'))
                 AND lower(right(name, length(wanted))) = lower(wanted) THEN 2
            ELSE 3 END;

CREATE FUNCTION store.is_current_schema(content uuid) RETURNS boolean STABLE
RETURN (SELECT true FROM store.facets winner
        WHERE fields_id = content AND (SELECT true FROM store.datasets WHERE schema_id = winner.id LIMIT 1) LIMIT 1);

CREATE FUNCTION store.is_main_job(job uuid) RETURNS boolean STABLE
RETURN (SELECT true FROM store.job_edges WHERE job_id = job LIMIT 1)
   AND (SELECT job_type IN ('TEST', 'SQL') FROM store.typed_jobs WHERE id = job) IS NOT TRUE;

-- The next four do a bounded amount of work, however common the text is. Ranks 1 and 2 come from an index,
-- shortest first. Of each later rank they consider `10 * most` matches, the first by id. Ids are hashes, so where
-- matches are many a walk in that order soon has enough, and every database takes the same ones.

CREATE FUNCTION store.find_documents(pattern text, owner text, most bigint) RETURNS SETOF uuid STABLE
BEGIN ATOMIC
    SELECT id FROM (SELECT id FROM store.facets
                    WHERE name = 'documentation' AND normal ->> 'description' ILIKE pattern AND place = owner
                    ORDER BY id OFFSET 0) f
    WHERE CASE owner WHEN 'job' THEN (SELECT true FROM store.jobs WHERE documentation_id = f.id LIMIT 1)
                     ELSE (SELECT true FROM store.datasets WHERE documentation_id = f.id LIMIT 1) END
    LIMIT 10 * most;
END;

CREATE FUNCTION store.find_datasets(wanted text, pattern text, most bigint) RETURNS SETOF lineage.match STABLE
BEGIN ATOMIC
    WITH considered AS (
        (SELECT id, name FROM store.datasets
         WHERE store.ending(name) = store.ending(wanted) AND store.closeness(name, wanted, pattern) < 3
         ORDER BY length(name), id LIMIT 10 * most)
        UNION
        (SELECT id, name FROM store.datasets WHERE name ILIKE pattern ORDER BY id LIMIT 10 * most)
        UNION
        (SELECT d.* FROM store.find_documents(pattern, 'dataset', most) AS document CROSS JOIN LATERAL (
             SELECT id, name FROM store.datasets WHERE documentation_id = document ORDER BY id OFFSET 0) d
         LIMIT 10 * most)
    )
    SELECT 'dataset', d.namespace, d.name, NULL,
           (SELECT max((SELECT f.normal ->> 'description' FROM store.datasets one, store.facets f
                        WHERE one.id = m.id AND f.id = one.documentation_id))
            FROM store.members(best.node) m), best.rank
    FROM (SELECT node, min(rank) AS rank
          FROM (SELECT id, name, store.closeness(name, wanted, pattern) AS rank FROM considered
                ORDER BY rank, length(name), id LIMIT 3 * most) AS hit  -- enough for several names of each dataset
          CROSS JOIN unnest(store.nodes_named((SELECT namespace FROM store.datasets WHERE id = hit.id), hit.name)) AS node
          WHERE NOT store.is_mere_alias(node)
          GROUP BY node) AS best
    CROSS JOIN LATERAL (SELECT namespace, name FROM store.datasets WHERE id = best.node OFFSET 0) d;
END;

CREATE FUNCTION store.find_columns(wanted text, pattern text, most bigint) RETURNS SETOF lineage.match STABLE
BEGIN ATOMIC
    WITH considered AS (
        (SELECT * FROM (SELECT * FROM store.fields
                        WHERE store.ending(field) = store.ending(wanted) AND store.closeness(field, wanted, pattern) < 3
                        ORDER BY length(field), content_id, position OFFSET 0) f
         WHERE store.is_current_schema(content_id) LIMIT 10 * most)
        UNION
        (SELECT * FROM (SELECT * FROM store.fields WHERE field ILIKE pattern ORDER BY content_id, position OFFSET 0) f
         WHERE store.is_current_schema(content_id) LIMIT 10 * most)
        UNION
        (SELECT * FROM (SELECT * FROM store.fields WHERE description ILIKE pattern
                        ORDER BY content_id, position OFFSET 0) f
         WHERE store.is_current_schema(content_id) LIMIT 10 * most)
    )
    SELECT 'column', d.namespace, d.name, hit.field, max(hit.description), min(hit.rank)
    FROM (SELECT f.*, owner.id
          FROM (SELECT *, store.closeness(field, wanted, pattern) AS rank FROM considered
                ORDER BY rank, length(field), content_id, position OFFSET 0) f
          CROSS JOIN LATERAL (
              SELECT one.id FROM store.facets winner
              CROSS JOIN LATERAL (SELECT id FROM store.datasets WHERE schema_id = winner.id OFFSET 0) one
              WHERE winner.fields_id = f.content_id ORDER BY one.id LIMIT 3 * most) AS owner
          LIMIT 3 * most) AS hit
    CROSS JOIN LATERAL (
        SELECT namespace, name FROM store.datasets
        WHERE id = coalesce((SELECT node_id FROM store.nodes WHERE dataset_id = hit.id), hit.id) OFFSET 0) d
    GROUP BY d.namespace, d.name, hit.field;
END;

CREATE FUNCTION store.find_jobs(wanted text, pattern text, most bigint) RETURNS SETOF lineage.match STABLE
BEGIN ATOMIC
    WITH sample AS MATERIALIZED (
        SELECT id, name FROM store.jobs WHERE name ILIKE pattern ORDER BY id LIMIT 10 * most
    ), hits AS MATERIALIZED (
        SELECT id, store.closeness(name, wanted, pattern) AS rank, length(name)
        FROM ((SELECT id, name FROM store.jobs
               WHERE store.ending(name) = store.ending(wanted) AND store.closeness(name, wanted, pattern) < 3
               ORDER BY length(name), id LIMIT 10 * most)
              UNION
              SELECT * FROM sample
              UNION  -- so that minor jobs cannot crowd the others out of a full sample
              (SELECT * FROM (SELECT id, name FROM store.jobs WHERE name ILIKE pattern ORDER BY id OFFSET 0) j
               WHERE (SELECT count(*) FROM sample) = 10 * most AND store.is_main_job(id) LIMIT most)
              UNION
              (SELECT j.* FROM store.find_documents(pattern, 'job', most) AS document CROSS JOIN LATERAL (
                   SELECT id, name FROM store.jobs WHERE documentation_id = document ORDER BY id OFFSET 0) j
               LIMIT 10 * most)) AS considered
        ORDER BY 2, 3, 1
    ), main AS MATERIALIZED (
        SELECT id, rank FROM hits WHERE rank = 1 OR store.is_main_job(id) LIMIT most
    )
    SELECT 'job', j.namespace, j.name, NULL,
           (SELECT normal ->> 'description' FROM store.facets WHERE id = j.documentation_id), best.rank
    FROM (SELECT * FROM main UNION ALL SELECT id, 5 FROM hits WHERE id NOT IN (SELECT id FROM main) LIMIT most) AS best
    CROSS JOIN LATERAL (SELECT * FROM store.jobs WHERE id = best.id OFFSET 0) j;
END;

-- A scan is the last resort here, but the only one without pg_trgm or for a text of one or two letters.
CREATE OR REPLACE FUNCTION lineage.search(text text, max_results integer DEFAULT 50, only_kind text DEFAULT NULL)
RETURNS SETOF lineage.match LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_custom_plan
SET work_mem = '64MB' SET random_page_cost = 1.1 SET enable_bitmapscan = on
AS $$
DECLARE
    wanted CONSTANT text := nullif(search.text, '');
    pattern CONSTANT text := '%' || regexp_replace(wanted, E'([\\\\%_])', E'\\\\\\1', 'g') || '%';
BEGIN
    IF length(wanted) < 3 THEN  -- it has no trigram, and to read a whole trigram index is slower than a scan
        PERFORM set_config('enable_bitmapscan', 'off', true);
    END IF;
    RETURN QUERY
    SELECT * FROM (SELECT * FROM store.find_datasets(wanted, pattern, max_results)
                   WHERE coalesce(only_kind, 'dataset') = 'dataset'
                   UNION ALL
                   SELECT * FROM store.find_columns(wanted, pattern, max_results)
                   WHERE coalesce(only_kind, 'column') = 'column'
                   UNION ALL
                   SELECT * FROM store.find_jobs(wanted, pattern, max_results)
                   WHERE coalesce(only_kind, 'job') = 'job') AS m
    ORDER BY rank, array_position(ARRAY['dataset', 'job', 'column'], kind), length(coalesce(field, name)),
             name COLLATE "C", namespace COLLATE "C", field COLLATE "C"
    LIMIT max_results;
END $$;
COMMENT ON FUNCTION lineage.search IS 'Datasets, jobs and columns whose name or description holds the text, in any letter case, best first. Within a rank the shortest names come first, out of a sample if there are over ten times `max_results`. No character is special. A dataset is found by any alias and given under its canonical name. `only_kind` is dataset, job or column.';
