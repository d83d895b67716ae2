-- Search is plain ILIKE, so it gives the same answers with trigram indexes and without.

-- Call it again if pg_trgm becomes available later.
CREATE PROCEDURE store.index_for_search() LANGUAGE plpgsql AS $$
DECLARE
    index record;
BEGIN
    CREATE EXTENSION IF NOT EXISTS pg_trgm SCHEMA store;
    FOR index IN
        SELECT * FROM (VALUES
            ('jobs_by_text', 'jobs', 'name', 'true'),
            ('datasets_by_text', 'datasets', 'name', 'true'),
            ('fields_by_text', 'fields', 'field', 'true'),
            ('fields_by_description', 'fields', 'description', 'description IS NOT NULL'),
            ('facets_by_description', 'facets', '(normal ->> ''description'')', 'name = ''documentation''')
        ) AS wanted (name, relation, expression, predicate)
    LOOP
        -- Every search reads the whole pending list, so keep it short.
        EXECUTE format('CREATE INDEX IF NOT EXISTS %I ON store.%I USING gin (%s %s.gin_trgm_ops) '
                       'WITH (gin_pending_list_limit = 256) WHERE %s',
                       index.name, index.relation, index.expression,
                       (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'pg_trgm'), index.predicate);
    END LOOP;
EXCEPTION WHEN OTHERS THEN  -- each host of Postgres has its own way to refuse an extension
    RAISE NOTICE 'search will work without pg_trgm, but more slowly: %', SQLERRM;
END $$;
CALL store.index_for_search();

-- Lets search find the descriptions without reading every facet, even with no trigram index.
CREATE INDEX facets_that_document ON store.facets (id) WHERE name = 'documentation';

-- For a name that holds the text: 1 if that is all of it, 2 if it is the last part, else 3.
CREATE FUNCTION store.closeness(name text, wanted text) RETURNS integer IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN octet_length(name) = octet_length(wanted) THEN 1
            WHEN ascii(right(name, length(wanted) + 1)) IN (ascii('.'), ascii('/'), ascii(':'))
                 AND lower(right(name, length(wanted))) = lower(wanted) THEN 2
            ELSE 3 END;

CREATE TYPE lineage.match AS (kind text, namespace text, name text, field text, description text, rank integer);
COMMENT ON TYPE lineage.match IS 'A dataset, column or job. `rank` is 1 for the whole name, 2 for its last part, 3 for any part, 4 for the description, and 5 for a test, a single SQL statement or a job with no dataset, unless the whole name matches.';

CREATE FUNCTION store.is_mere_alias(dataset uuid) RETURNS boolean STABLE
RETURN EXISTS (SELECT FROM store.aliases WHERE alias_id = dataset)
   AND NOT EXISTS (SELECT FROM store.nodes WHERE node_id = dataset)
   AND (SELECT first_seen FROM store.datasets WHERE id = dataset) IS NULL;

-- The next three give a bounded number of the best matches of one kind, and look up no more than they need.

CREATE FUNCTION store.find_datasets(wanted text, pattern text, documents uuid[], most bigint)
RETURNS SETOF lineage.match STABLE
BEGIN ATOMIC
    SELECT 'dataset', d.namespace, d.name, NULL,
           (SELECT max((SELECT f.normal ->> 'description' FROM store.datasets one, store.facets f
                        WHERE one.id = m.id AND f.id = one.documentation_id))
            FROM store.members(best.node) m), best.rank
    FROM (SELECT node, min(rank) AS rank
          FROM (SELECT id, store.closeness(name, wanted) AS rank, length(name) FROM store.datasets WHERE name ILIKE pattern
                UNION ALL
                SELECT id, 4, length(name) FROM store.datasets WHERE documentation_id = ANY (documents)
                ORDER BY 2, 3, 1 LIMIT 5 * most) AS hit  -- room for several names of one dataset
          CROSS JOIN unnest(store.nodes_named(hit.id)) AS node
          WHERE NOT store.is_mere_alias(node)
          GROUP BY node) AS best
    CROSS JOIN LATERAL (SELECT namespace, name FROM store.datasets WHERE id = best.node OFFSET 0) d;
END;

CREATE FUNCTION store.find_columns(wanted text, pattern text, most bigint) RETURNS SETOF lineage.match STABLE
BEGIN ATOMIC
    SELECT 'column', d.namespace, d.name, hit.field, max(hit.description), min(hit.rank)
    FROM (SELECT f.*, owner.id
          FROM (SELECT * FROM (SELECT store.closeness(field, wanted) AS rank, content_id, position, field, description
                               FROM store.fields WHERE field ILIKE pattern
                               UNION ALL
                               SELECT 4, content_id, position, field, description
                               FROM store.fields WHERE description ILIKE pattern) AS matching
                -- By rank, length and schema. All matches are sorted, and one number sorts far faster than three.
                ORDER BY (rank::bigint << 60) + (octet_length(field)::bigint << 32) + uuid_hash(content_id), position
                OFFSET 0) f
          CROSS JOIN LATERAL (
              SELECT one.id FROM store.facets winner
              CROSS JOIN LATERAL (SELECT id FROM store.datasets WHERE schema_id = winner.id OFFSET 0) one
              WHERE winner.fields_id = f.content_id ORDER BY one.id LIMIT 5 * most) AS owner
          LIMIT 5 * most) AS hit
    CROSS JOIN LATERAL (
        SELECT namespace, name FROM store.datasets
        WHERE id = coalesce((SELECT node_id FROM store.nodes WHERE dataset_id = hit.id), hit.id) OFFSET 0) d
    GROUP BY d.namespace, d.name, hit.field;
END;

CREATE FUNCTION store.find_jobs(wanted text, pattern text, documents uuid[], most bigint)
RETURNS SETOF lineage.match STABLE
BEGIN ATOMIC
    WITH hits AS MATERIALIZED (
        SELECT id, CASE WHEN name ILIKE pattern THEN store.closeness(name, wanted) ELSE 4 END AS rank, length(name)
        FROM store.jobs WHERE name ILIKE pattern OR documentation_id = ANY (documents)
        ORDER BY 2, 3, 1
    ), main AS MATERIALIZED (
        SELECT id, rank FROM hits
        WHERE rank = 1 OR ((SELECT true FROM store.job_edges WHERE job_id = hits.id LIMIT 1)
                           AND (SELECT job_type IN ('TEST', 'SQL') FROM store.typed_jobs WHERE id = hits.id) IS NOT TRUE)
        LIMIT most
    )
    SELECT 'job', j.namespace, j.name, NULL,
           (SELECT normal ->> 'description' FROM store.facets WHERE id = j.documentation_id), best.rank
    FROM (SELECT * FROM main UNION ALL SELECT id, 5 FROM hits WHERE id NOT IN (SELECT id FROM main) LIMIT most) AS best
    CROSS JOIN LATERAL (SELECT * FROM store.jobs WHERE id = best.id OFFSET 0) j;
END;

-- A scan is the last resort here, but the only one without pg_trgm or for a text of one or two letters.
CREATE FUNCTION lineage.search(text text, max_results integer DEFAULT 50, only_kind text DEFAULT NULL)
RETURNS SETOF lineage.match LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_custom_plan
SET work_mem = '64MB' SET random_page_cost = 1.1
AS $$
DECLARE
    wanted CONSTANT text := nullif(search.text, '');
    pattern CONSTANT text := '%' || regexp_replace(wanted, E'([\\\\%_])', E'\\\\\\1', 'g') || '%';
    documents CONSTANT uuid[] := ARRAY(
        SELECT id FROM store.facets WHERE name = 'documentation' AND normal ->> 'description' ILIKE pattern);
BEGIN
    RETURN QUERY
    SELECT * FROM (SELECT * FROM store.find_datasets(wanted, pattern, documents, max_results)
                   WHERE coalesce(only_kind, 'dataset') = 'dataset'
                   UNION ALL
                   SELECT * FROM store.find_columns(wanted, pattern, max_results)
                   WHERE coalesce(only_kind, 'column') = 'column'
                   UNION ALL
                   SELECT * FROM store.find_jobs(wanted, pattern, documents, max_results)
                   WHERE coalesce(only_kind, 'job') = 'job') AS m
    ORDER BY rank, array_position(ARRAY['dataset', 'job', 'column'], kind), length(coalesce(field, name)),
             name COLLATE "C", namespace COLLATE "C", field COLLATE "C"
    LIMIT max_results;
END $$;
COMMENT ON FUNCTION lineage.search IS 'Datasets, jobs and columns whose name or description holds the text, in any letter case, best first. No character is special. A dataset is found by any alias and given under its canonical name. `only_kind` is dataset, job or column.';
