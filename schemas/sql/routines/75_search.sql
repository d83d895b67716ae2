-- `lineage.search`.

-- Whether it is the last schema that was sent for some name.
CREATE FUNCTION store.is_latest_schema(content uuid) RETURNS boolean STABLE
RETURN (SELECT true FROM store.facets winner
        WHERE fields_id = content AND (SELECT true FROM store.visible_datasets WHERE schema_id = winner.id LIMIT 1) LIMIT 1);

CREATE FUNCTION store.is_main_job(job uuid) RETURNS boolean STABLE
RETURN (SELECT true FROM store.job_edges WHERE job_id = job LIMIT 1)
   AND (SELECT job_type IN ('TEST', 'SQL') FROM store.job_kinds WHERE job_id = job) IS NOT TRUE;

-- Temporary, or written by TEST jobs and no others.
CREATE FUNCTION store.is_minor_node(node uuid) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM store.temporary_nodes WHERE node_id = node) OR (
        WITH writers AS (
            SELECT (SELECT job_type FROM store.job_kinds k WHERE k.job_id = e.job_id) IS NOT DISTINCT FROM 'TEST' AS is_test
            FROM store.members(node) m
            CROSS JOIN LATERAL (SELECT job_id FROM store.job_edges WHERE dataset_id = m.id AND is_output OFFSET 0) e)
        SELECT EXISTS (SELECT FROM writers) AND NOT EXISTS (SELECT FROM writers WHERE NOT is_test));
END $$;

CREATE FUNCTION store.has_field(node uuid, field text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM store.node_fields n JOIN store.fields f USING (content_id) WHERE n.node_id = node AND f.field = has_field.field);
END $$;

-- `ROWS 10` has the caller hash them, however many there are.
CREATE FUNCTION store.readable_schemas() RETURNS SETOF uuid LANGUAGE plpgsql STABLE ROWS 10 AS $$
BEGIN
    RETURN QUERY SELECT h.content_id FROM store.visible_datasets d CROSS JOIN LATERAL (
        SELECT content_id FROM store.facet_history WHERE dataset_id = d.id AND facet = 'schema' OFFSET 0) h;
END $$;

-- These are called for each match, and must not be planned each time as the search itself is.
CALL store.expose('store.is_minor_node', 'store.has_field', 'store.is_mere_alias');

-- The next four do a bounded amount of work, however common the text is. Ranks 1 and 2 come from an index,
-- shortest first. Of each later rank they consider `10 * most` matches, the first by id. Ids are hashes, so where
-- matches are many a walk in that order soon has enough, and every database takes the same ones.

-- Postgres has no statistics to tell a common word from a rare one here, so the first few are simply read.
CREATE FUNCTION store.find_documents(needle store.needle, owner text, most bigint) RETURNS SETOF uuid STABLE
BEGIN ATOMIC
    WITH head AS (
        SELECT id, normal ->> 'description' AS description FROM store.facets
        WHERE name = 'documentation' AND place = owner ORDER BY id LIMIT 20 * most
    )
    SELECT id FROM (SELECT id FROM head WHERE store.holds(description, needle)
                    UNION ALL
                    (SELECT id FROM store.facets
                     WHERE name = 'documentation' AND store.holds(normal ->> 'description', needle) AND place = owner
                       AND (SELECT count(*) FROM head) = 20 * most AND (id NOT IN (SELECT id FROM head)) IS TRUE
                     ORDER BY id) OFFSET 0) f
    WHERE CASE owner WHEN 'job' THEN (SELECT true FROM store.visible_jobs WHERE documentation_id = f.id LIMIT 1)
                     ELSE (SELECT true FROM store.visible_datasets WHERE documentation_id = f.id LIMIT 1) END
    LIMIT 10 * most;
END;

CREATE FUNCTION store.find_datasets(needle store.needle, most bigint) RETURNS SETOF lineage.match STABLE
BEGIN ATOMIC
    WITH sample AS MATERIALIZED (
        SELECT id, name FROM store.visible_datasets WHERE store.holds(name, needle) ORDER BY id LIMIT 10 * most
    ), others AS MATERIALIZED (  -- so that one table's partitions, or tests' outputs, cannot fill the sample
        SELECT * FROM (SELECT id, name FROM store.visible_datasets WHERE store.holds(name, needle) ORDER BY id OFFSET 0) d
        WHERE (SELECT count(*) FROM sample) = 10 * most
          AND CASE WHEN (SELECT true FROM store.nodes WHERE dataset_id = d.id) THEN false
                   ELSE NOT store.is_minor_node(d.id) END LIMIT most
    ), considered AS (
        (SELECT id, name FROM store.visible_datasets
         WHERE store.ending(name) = store.ending((needle).text) AND store.closeness(name, needle) < 3
         ORDER BY length(name), id LIMIT 10 * most)
        UNION
        SELECT * FROM sample
        UNION
        SELECT * FROM others
        UNION
        (SELECT d.* FROM store.find_documents(needle, 'dataset', most) AS document CROSS JOIN LATERAL (
             SELECT id, name FROM store.visible_datasets WHERE documentation_id = document ORDER BY id OFFSET 0) d
         WHERE (SELECT count(*) FROM others) IS DISTINCT FROM most  -- else there is no room for them
         LIMIT 10 * most)
    ), hits AS MATERIALIZED (
        SELECT node, min(store.closeness(name, needle)) AS rank, min(length(name)) AS length
        FROM considered hit CROSS JOIN LATERAL unnest(
            CASE WHEN (SELECT true FROM store.aliases WHERE alias_id = hit.id LIMIT 1)
                      AND (SELECT true FROM store.nodes WHERE node_id = hit.id LIMIT 1) IS NULL
                 THEN store.nodes_named((SELECT namespace FROM store.visible_datasets WHERE id = hit.id), hit.name)
                 ELSE ARRAY[coalesce((SELECT node_id FROM store.nodes WHERE dataset_id = hit.id), hit.id)] END) AS node
        GROUP BY node ORDER BY 2, 3, 1
    ), known AS (
        SELECT * FROM hits
        WHERE (SELECT first_seen FROM store.visible_datasets WHERE id = node) IS NOT NULL OR NOT store.is_mere_alias(node)
    ), main AS MATERIALIZED (
        SELECT node, rank FROM known WHERE rank = 1 OR NOT store.is_minor_node(node) LIMIT most
    )
    SELECT 'dataset', d.namespace, d.name, NULL,
           (SELECT max((SELECT f.normal ->> 'description' FROM store.visible_datasets one, store.facets f
                        WHERE one.id = m.id AND f.id = one.documentation_id))
            FROM store.members(best.node) m), best.rank
    FROM (SELECT * FROM main UNION ALL SELECT node, 5 FROM known WHERE node NOT IN (SELECT node FROM main) LIMIT most) AS best
    CROSS JOIN store.node_name(best.node, store.limits()) d;
END;

-- Any schema that was ever sent may hold a candidate. It counts if its dataset has such a field now.
CREATE FUNCTION store.find_columns(needle store.needle, most bigint) RETURNS SETOF lineage.match STABLE
BEGIN ATOMIC
    WITH readable AS MATERIALIZED (
        SELECT * FROM store.readable_schemas()
    ), fields AS NOT MATERIALIZED (  -- or hidden ones would fill the samples
        SELECT * FROM store.fields WHERE (SELECT store.is_unlimited()) OR content_id IN (TABLE readable)
    ), sample AS MATERIALIZED (
        SELECT * FROM fields WHERE store.holds(field, needle) ORDER BY content_id, position LIMIT 10 * most
    ), considered AS (
        (SELECT * FROM fields
         WHERE store.ending(field) = store.ending((needle).text) AND store.closeness(field, needle) < 3
         ORDER BY length(field), content_id, position LIMIT 10 * most)
        UNION
        SELECT * FROM sample
        UNION  -- so that former schemas cannot crowd the others out of a full sample
        (SELECT * FROM (SELECT * FROM fields WHERE store.holds(field, needle) ORDER BY content_id, position OFFSET 0) f
         WHERE (SELECT count(*) FROM sample) = 10 * most AND store.is_latest_schema(content_id) LIMIT most)
        UNION
        (SELECT * FROM fields WHERE description IS NOT NULL AND store.holds(description, needle)
         ORDER BY content_id, position LIMIT 10 * most)
    ), owned AS MATERIALIZED (
        SELECT f.field, f.description, f.rank, owner.node,
               (SELECT true FROM store.temporary_nodes WHERE node_id = owner.node) IS NOT NULL AS is_temporary
        FROM (SELECT *, store.closeness(field, needle) AS rank FROM considered
              ORDER BY rank, length(field), content_id, position OFFSET 0) f
        CROSS JOIN LATERAL (
            SELECT DISTINCT coalesce((SELECT node_id FROM store.nodes WHERE dataset_id = h.dataset_id), h.dataset_id) AS node
            FROM store.facet_history h WHERE h.content_id = f.content_id ORDER BY 1 OFFSET 0) AS owner
    )
    SELECT 'column', d.namespace, d.name, hit.field, max(hit.description), min(hit.rank)
    FROM (SELECT field, description, rank, node FROM owned WHERE NOT is_temporary AND store.has_field(node, field)
          UNION ALL
          SELECT field, description, 5, node FROM owned WHERE is_temporary AND store.has_field(node, field)
          LIMIT 3 * most) AS hit  -- enough for several schemas of each dataset
    CROSS JOIN store.node_name(hit.node, store.limits()) d
    GROUP BY d.namespace, d.name, hit.field;
END;

CREATE FUNCTION store.find_jobs(needle store.needle, most bigint) RETURNS SETOF lineage.match STABLE
BEGIN ATOMIC
    WITH sample AS MATERIALIZED (
        SELECT id, name FROM store.visible_jobs WHERE store.holds(name, needle) ORDER BY id LIMIT 10 * most
    ), hits AS MATERIALIZED (
        SELECT id, store.closeness(name, needle) AS rank, length(name)
        FROM ((SELECT id, name FROM store.visible_jobs
               WHERE store.ending(name) = store.ending((needle).text) AND store.closeness(name, needle) < 3
               ORDER BY length(name), id LIMIT 10 * most)
              UNION
              SELECT * FROM sample
              UNION  -- so that minor jobs cannot crowd the others out of a full sample
              (SELECT * FROM (SELECT id, name FROM store.visible_jobs WHERE store.holds(name, needle) ORDER BY id OFFSET 0) j
               WHERE (SELECT count(*) FROM sample) = 10 * most AND store.is_main_job(id) LIMIT most)
              UNION
              (SELECT j.* FROM store.find_documents(needle, 'job', most) AS document CROSS JOIN LATERAL (
                   SELECT id, name FROM store.visible_jobs WHERE documentation_id = document ORDER BY id OFFSET 0) j
               LIMIT 10 * most)) AS considered
        ORDER BY 2, 3, 1
    ), main AS MATERIALIZED (
        SELECT id, rank FROM hits WHERE rank = 1 OR store.is_main_job(id) LIMIT most
    )
    SELECT 'job', j.namespace, j.name, NULL,
           (SELECT normal ->> 'description' FROM store.facets WHERE id = j.documentation_id), best.rank
    FROM (SELECT * FROM main UNION ALL SELECT id, 5 FROM hits WHERE id NOT IN (SELECT id FROM main) LIMIT most) AS best
    CROSS JOIN LATERAL (SELECT * FROM store.visible_jobs WHERE id = best.id OFFSET 0) j;
END;

CREATE FUNCTION store.has_room(matches lineage.match[], most integer) RETURNS boolean IMMUTABLE
RETURN ((SELECT count(*) FROM unnest(matches) WHERE rank <= 3) >= most) IS NOT TRUE;

-- A scan is the last resort here, but the only one without pg_trgm or for a text of one letter.
CREATE OR REPLACE FUNCTION lineage.search(text text, max_results integer DEFAULT 50, only_kind text DEFAULT NULL)
RETURNS SETOF lineage.match LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_custom_plan
SET work_mem = '64MB' SET random_page_cost = 1.1 SET enable_bitmapscan = on
AS $$
DECLARE
    needle CONSTANT store.needle := store.needle_for(nullif(search.text, ''));
    matches lineage.match[] := '{}';
BEGIN
    -- With no trigram, to read a whole trigram index is slower than a scan.
    IF length(needle.text) < 3 AND NOT needle.is_pair THEN
        PERFORM set_config('enable_bitmapscan', 'off', true);
    END IF;
    IF coalesce(only_kind, 'dataset') = 'dataset' THEN
        matches := ARRAY(SELECT m FROM store.find_datasets(needle, max_results) m);
    END IF;
    -- Once earlier kinds fill the answer by name, a later one gets in only with rank 1 or 2, and an index knows those.
    IF coalesce(only_kind, 'job') = 'job' AND (store.has_room(matches, max_results) OR (
        SELECT true FROM store.visible_jobs
        WHERE store.ending(name) = store.ending(needle.text) AND store.closeness(name, needle) < 3
        ORDER BY length(name) LIMIT 1)) THEN
        matches := matches || ARRAY(SELECT m FROM store.find_jobs(needle, max_results) m);
    END IF;
    IF coalesce(only_kind, 'column') = 'column' AND (store.has_room(matches, max_results) OR (
        SELECT true FROM store.fields
        WHERE store.ending(field) = store.ending(needle.text) AND store.closeness(field, needle) < 3
        ORDER BY length(field) LIMIT 1)) THEN
        matches := matches || ARRAY(SELECT m FROM store.find_columns(needle, max_results) m);
    END IF;
    RETURN QUERY
    SELECT * FROM unnest(matches)
    ORDER BY rank, array_position(ARRAY['dataset', 'job', 'column'], kind), length(coalesce(field, name)),
             name COLLATE "C", namespace COLLATE "C", field COLLATE "C"
    LIMIT max_results;
END $$;
COMMENT ON FUNCTION lineage.search IS 'Datasets, jobs and columns whose name or description holds the text, in any letter case, best first. Within a rank the shortest names come first, out of a sample if there are over ten times `max_results`. No character is special. A dataset is found by any spelling or alias and given under its canonical name. Every column of a temporary dataset has rank 5. `only_kind` is dataset, job or column.';
