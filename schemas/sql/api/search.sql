-- `lineage.search`. It takes one rank and kind at a time, in the order of the answer, until that is full.

-- Temporary, or written by TEST jobs and no others.
CREATE FUNCTION store.is_minor_node(node uuid) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM store.temporary_nodes WHERE node_id = node)
        OR (EXISTS (SELECT FROM store.outputs WHERE node_id = node AND is_listed AND is_test)
            AND NOT EXISTS (SELECT FROM store.outputs WHERE node_id = node AND is_listed AND NOT is_test));
END $$;

-- A test, a statement, or a job with no datasets.
CREATE FUNCTION store.is_minor_job(job uuid) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM store.job_kinds WHERE job_id = job AND job_type IN ('TEST', 'SQL'))
        OR NOT EXISTS (SELECT FROM store.job_edges WHERE job_id = job);
END $$;

-- The node of a name, or those that share it as an alias.
CREATE FUNCTION store.nodes_meant(dataset uuid) RETURNS uuid[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF EXISTS (SELECT FROM store.aliases WHERE alias_id = dataset) AND NOT EXISTS (SELECT FROM store.nodes WHERE node_id = dataset) THEN
        RETURN (SELECT store.nodes_named(namespace, name) FROM store.datasets WHERE id = dataset);
    END IF;
    RETURN ARRAY(SELECT id FROM store.node_of(dataset));
END $$;

-- These are called for each match, and must not be planned each time as the search itself is.
CALL store.expose('store.is_minor_node', 'store.is_minor_job', 'store.nodes_meant', 'store.is_mere_alias');

-- Whether a name gives this rank. Rank 5 may have any.
CREATE FUNCTION store.is_named_for(rank integer, name text, needle store.needle) RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN rank < 3 THEN CASE WHEN (needle).regex IS NULL THEN store.ending(name) = store.ending((needle).text)
                                    ELSE store.holds(name, needle) END AND store.closeness(name, needle) = rank
            WHEN rank = 4 THEN false ELSE store.holds(name, needle) END;

CREATE FUNCTION store.documents_for(of_jobs boolean, rank integer, needle store.needle) RETURNS TABLE (id uuid) STABLE
BEGIN ATOMIC
    SELECT owner_id FROM store.facets
    WHERE of_job = of_jobs AND rank >= 4 AND name = 'documentation' AND store.holds(normal ->> 'description', needle)
      AND (NOT EXISTS (SELECT FROM store.annotations WHERE description IS NOT NULL) OR (
          SELECT description_from FROM store.annotated a WHERE a.of_job = of_jobs
            AND a.id = coalesce((SELECT node_id FROM store.nodes WHERE dataset_id = owner_id AND NOT of_jobs), owner_id)) IS NULL)
    UNION ALL
    SELECT coalesce(n.dataset_id, a.id) FROM store.annotated a LEFT JOIN store.nodes n ON n.node_id = a.id AND NOT of_jobs
    WHERE of_job = of_jobs AND rank >= 4 AND description_from = ANY (ARRAY(
        SELECT position FROM store.annotations WHERE kind = CASE WHEN of_jobs THEN 'job' ELSE 'dataset' END AND store.holds(description, needle)));
END;

-- `id` is that of a job or node. It is judged only once it is next in line.
CREATE TYPE store.hit AS (id uuid, match lineage.match);

-- Only the `shortest` matches are looked at, unless that is null.
CREATE FUNCTION store.find_datasets(rank integer, needle store.needle, found store.hit[], most integer, shortest bigint, limits text[])
RETURNS SETOF store.hit STABLE
BEGIN ATOMIC
    WITH RECURSIVE named AS MATERIALIZED (
        SELECT id, namespace
        FROM (SELECT id, namespace, name FROM store.datasets WHERE store.is_named_for(rank, name, needle)
              UNION ALL
              SELECT d.id, namespace, name FROM store.documents_for(false, rank, needle) JOIN store.datasets d USING (id)) AS each
        ORDER BY length(name), id LIMIT shortest
    ), in_line (node) AS (  -- a recursive UNION drops repeats as it goes, where DISTINCT would first read them all
        SELECT unnest(store.nodes_meant(id)) FROM named WHERE store.may_read(namespace, limits) UNION SELECT node FROM in_line WHERE false
    )
    SELECT node, ('dataset', d.namespace, d.name, NULL,
                  coalesce((SELECT description FROM store.described WHERE id = node AND NOT of_job),
                           (SELECT max(f.normal ->> 'description') FROM store.members(node) m
                            JOIN store.visible_datasets one ON one.id = m.id
                            JOIN store.dataset_facets f ON f.owner_id = m.id AND f.name = 'documentation')), rank)::lineage.match
    FROM (SELECT node FROM in_line
          WHERE node NOT IN (SELECT id FROM unnest(found) WHERE (match).kind = 'dataset')
            AND (SELECT true FROM store.hidden_nodes WHERE id = node) IS NULL
            AND (rank = 1 OR store.is_minor_node(node) = (rank = 5))
            AND ((SELECT first_seen FROM store.datasets WHERE id = node) IS NOT NULL OR NOT store.is_mere_alias(node))
          LIMIT most) AS best
    CROSS JOIN store.node_name(node, limits) d;
END;

CREATE FUNCTION store.find_jobs(rank integer, needle store.needle, found store.hit[], most integer, shortest bigint, limits text[])
RETURNS SETOF store.hit STABLE
BEGIN ATOMIC
    WITH in_line AS MATERIALIZED (
        SELECT * FROM (SELECT id, namespace, name FROM store.jobs WHERE store.is_named_for(rank, name, needle)
                       UNION ALL
                       SELECT j.id, namespace, name FROM store.documents_for(true, rank, needle) f
                       JOIN store.jobs j USING (id) WHERE NOT store.holds(name, needle)) AS named
        ORDER BY length(name), id LIMIT shortest
    )
    SELECT id, ('job', namespace, name, NULL,
                coalesce((SELECT description FROM store.described site WHERE site.id = in_line.id AND of_job), (
                    SELECT normal ->> 'description' FROM store.job_facets f WHERE owner_id = in_line.id AND f.name = 'documentation')), rank)::lineage.match
    FROM in_line
    WHERE store.may_read(namespace, limits) AND id NOT IN (SELECT id FROM unnest(found) WHERE (match).kind = 'job')
      AND (SELECT true FROM store.hidden_jobs h WHERE h.id = in_line.id) IS NULL
      AND (rank = 1 OR store.is_minor_job(id) = (rank = 5))
    LIMIT most;
END;

CREATE FUNCTION store.find_columns(rank integer, needle store.needle, found store.hit[], most integer, limits text[])
RETURNS SETOF store.hit STABLE
BEGIN ATOMIC
    WITH in_line AS MATERIALIZED (
        SELECT * FROM (SELECT content_id, field, description FROM store.fields WHERE store.is_named_for(rank, field, needle)
                       UNION ALL
                       SELECT content_id, field, description FROM store.fields
                       WHERE rank >= 4 AND description IS NOT NULL AND store.holds(description, needle) AND NOT store.holds(field, needle)) AS each
        ORDER BY length(field), content_id
    )
    SELECT owner.node_id, ('column', owner.namespace, owner.name, f.field, f.description, rank)::lineage.match
    FROM in_line f CROSS JOIN LATERAL (
        SELECT n.node_id, d.* FROM store.node_fields n CROSS JOIN store.node_name(n.node_id, limits) d
        WHERE n.content_id = f.content_id AND (SELECT true FROM store.temporary_nodes t WHERE t.node_id = n.node_id) IS TRUE = (rank = 5)
          AND (SELECT true FROM store.hidden_nodes WHERE id = n.node_id) IS NULL
          AND (n.node_id, f.field) NOT IN (SELECT id, (match).field FROM unnest(found) WHERE (match).kind = 'column')
        ORDER BY n.node_id LIMIT most) AS owner
    LIMIT most;
END;

-- A scan is the last resort here, but the only one without pg_trgm or for a text of one letter.
CREATE OR REPLACE FUNCTION lineage.search(text text, max_results integer DEFAULT 50, only_kind text DEFAULT NULL)
RETURNS SETOF lineage.match LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
DECLARE
    needle CONSTANT store.needle := store.needle_for(nullif(search.text, ''));
    limits CONSTANT text[] := store.limits();
    kinds CONSTANT text[] := '{dataset, job, column}';
    hits store.hit[] := '{}';
    kind text;
    suited store.needle;
    shortest bigint;
    room integer;
BEGIN
    FOR rank IN 1 .. 5 LOOP
        FOREACH kind IN ARRAY kinds LOOP
            CONTINUE WHEN cardinality(hits) >= max_results OR kind <> only_kind;
            suited := CASE WHEN rank IN (3, 4) THEN store.suited(needle, kind, rank = 4) ELSE needle END;
            -- Of very many matches the shortest few mostly fill the answer, and are quicker to sort than all.
            FOREACH shortest IN ARRAY CASE WHEN suited.is_common AND max_results > 0 THEN ARRAY[20::bigint * max_results, NULL]
                                           ELSE '{NULL}' END LOOP
                room := max_results - cardinality(hits);
                EXIT WHEN room <= 0;
                IF kind = 'dataset' THEN
                    hits := hits || ARRAY(SELECT h FROM store.find_datasets(rank, suited, hits, room, shortest, limits) h);
                ELSIF kind = 'job' THEN
                    hits := hits || ARRAY(SELECT h FROM store.find_jobs(rank, suited, hits, room, shortest, limits) h);
                ELSIF rank < 5 OR EXISTS (SELECT FROM store.temporary_nodes) THEN
                    hits := hits || ARRAY(SELECT h FROM store.find_columns(rank, needle, hits, room, limits) h);
                END IF;
            END LOOP;
        END LOOP;
    END LOOP;
    RETURN QUERY
    SELECT m.* FROM (SELECT (match).* FROM unnest(hits)) m
    ORDER BY m.rank, array_position(kinds, m.kind), length(coalesce(field, name)), name COLLATE "C", namespace COLLATE "C", field COLLATE "C";
END $$;
COMMENT ON FUNCTION lineage.search IS 'Datasets, jobs and columns whose name or description holds the text, in any letter case, best first. Within a rank and kind, those with the shortest matching names are given. No character is special. A dataset is found by any spelling or alias and given under its canonical name. Every column of a temporary dataset has rank 5. `only_kind` is dataset, job or column.';
CALL store.expose('lineage.search');
