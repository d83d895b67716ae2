-- The graph around a job or dataset, whichever way its edges point.

CREATE TYPE store.link AS (source uuid, target uuid, job uuid);

-- That of its last successful run or job event, or else of its latest run.
CREATE FUNCTION store.latest_version(job uuid) RETURNS TABLE (id uuid) STABLE
BEGIN ATOMIC
    SELECT id FROM store.visible_job_versions WHERE job_id = job AND last_seen IS NOT NULL
    ORDER BY greatest(completed_at, declared_at) DESC NULLS LAST, last_seen DESC, latest_run_id DESC, digest LIMIT 1;
END;

CREATE OR REPLACE FUNCTION lineage.latest_versions(namespaces text[], names text[])
RETURNS TABLE (place integer, version_id uuid, direction text, namespace text, name text) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT asked.place::integer, asked.version_id, CASE WHEN m.is_output THEN 'output' ELSE 'input' END, d.namespace, d.name
    FROM (SELECT place, v.id, (SELECT version_id FROM store.listed_versions l WHERE l.id = v.id)
          FROM (SELECT place, store.name_id(namespace, name) AS id
                FROM unnest(namespaces, names) WITH ORDINALITY AS each (namespace, name, place) OFFSET 0) AS job
          CROSS JOIN store.latest_version(job.id) v OFFSET 0) AS asked
    CROSS JOIN LATERAL (SELECT dataset_id, is_output FROM store.visible_job_version_datasets
                        WHERE version_id = asked.id AND traits & 64 <> 0 OFFSET 0) m
    CROSS JOIN LATERAL (SELECT namespace, name FROM store.visible_datasets WHERE id = m.dataset_id OFFSET 0) d;
END $$;
COMMENT ON FUNCTION lineage.latest_versions IS 'For each of several jobs, the rows of `job_version_datasets` of its last successful run or job event, or else of its latest run. `place` is the job''s position, from 1.';

CREATE FUNCTION store.half_link(is_output boolean, node uuid, job uuid) RETURNS store.link IMMUTABLE
RETURN (CASE WHEN NOT is_output THEN node END, CASE WHEN is_output THEN node END, job)::store.link;

-- The inputs and outputs of that version, unless they are temporary.
CREATE FUNCTION store.links_of(jobs uuid[]) RETURNS store.link[] STABLE
RETURN ARRAY(
    SELECT store.half_link(d.is_output, d.node, job)
    FROM unnest(jobs) AS job
    CROSS JOIN store.latest_version(job) v
    CROSS JOIN LATERAL (
        SELECT is_output, coalesce((SELECT node_id FROM store.visible_nodes WHERE dataset_id = own.dataset_id), dataset_id) AS node
        FROM store.visible_job_version_datasets own WHERE version_id = v.id AND traits & 64 <> 0 OFFSET 0) d
    WHERE (SELECT true FROM store.temporary_nodes WHERE node_id = d.node) IS NULL);

-- The current edges at these nodes, and the jobs whose latest version only reads or only writes one of them.
CREATE FUNCTION store.links_at(nodes uuid[], both_ways boolean) RETURNS store.link[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    o store.walk_options := store.walk_options(true, NULL, true, true, NULL);
    up store.step[];
    down store.step[];
BEGIN
    o.every := true;
    up := store.steps(nodes, o);
    o.upward := false;
    down := CASE WHEN both_ways THEN store.steps(nodes, o) END;
    RETURN ARRAY(
        SELECT (far, near, job)::store.link FROM unnest(up)
        UNION ALL
        SELECT (near, far, job)::store.link FROM unnest(down)
        UNION ALL
        SELECT store.half_link(d.is_output, node, v.job_id)
        FROM unnest(nodes) AS node
        CROSS JOIN store.members(node) m
        CROSS JOIN LATERAL (SELECT version_id, is_output FROM store.visible_job_version_datasets
                            WHERE dataset_id = m.id AND (is_output OR both_ways) AND traits & 64 <> 0 OFFSET 0) d
        CROSS JOIN LATERAL (
            SELECT job_id FROM store.visible_job_versions
            WHERE id = d.version_id AND last_seen IS NOT NULL AND job_id <> store.nobody()
              AND CASE WHEN d.is_output THEN NOT has_inputs
                       ELSE (SELECT true FROM store.visible_job_version_datasets
                             WHERE version_id = d.version_id AND is_output LIMIT 1) IS NULL END
            OFFSET 0) v
        WHERE d.version_id = (SELECT id FROM store.latest_version(v.job_id)));
END $$;

CREATE OR REPLACE FUNCTION lineage.neighbourhood(
    kind text, namespace text, name text, max_depth integer DEFAULT 2, max_links integer DEFAULT 1000
) RETURNS SETOF lineage.link LANGUAGE plpgsql STABLE SET work_mem = '64MB' AS $$
DECLARE
    portion CONSTANT integer := 40;  -- nodes at a time, so that little is worked out past the limit
    waiting uuid[] := '{}';
    frontier uuid[];
    visited uuid[] := '{}';
    given store.link[] := '{}';
    fresh store.link[];
    distance integer := 0;
    inner_links integer := 0;  -- how many of `given` came before this depth
BEGIN
    IF kind = 'job' THEN
        fresh := store.links_of(ARRAY(SELECT job_id FROM store.jobs_named(store.name_id(namespace, name))));
    ELSE
        waiting := ARRAY(SELECT id FROM store.node_named(namespace, name) WHERE id IS NOT NULL);
        fresh := store.links_at(waiting, false);
    END IF;
    LOOP
        fresh := ARRAY(SELECT l FROM (SELECT l FROM unnest(fresh) l EXCEPT SELECT g FROM unnest(given) g) AS each
                       ORDER BY (l).job, l LIMIT max_links - cardinality(given));
        given := given || fresh;
        waiting := waiting || ARRAY(SELECT unnest(ARRAY[source, target]) FROM unnest(fresh));
        RETURN QUERY
        SELECT s.namespace, s.name, t.namespace, t.name, j.namespace, j.name, distance
        FROM unnest(fresh) l
        LEFT JOIN LATERAL (SELECT d.namespace, d.name FROM store.visible_datasets d WHERE id = l.source OFFSET 0) s ON true
        LEFT JOIN LATERAL (SELECT d.namespace, d.name FROM store.visible_datasets d WHERE id = l.target OFFSET 0) t ON true
        LEFT JOIN store.job_named(l.job) j ON true;
        EXIT WHEN cardinality(given) >= max_links OR inner_links IS NULL;
        IF coalesce(frontier, '{}') = '{}' THEN
            frontier := ARRAY(SELECT id FROM unnest(waiting) AS id WHERE id IS NOT NULL EXCEPT SELECT unnest(visited) ORDER BY 1);
            EXIT WHEN frontier = '{}';
            IF distance >= max_depth THEN  -- the outermost jobs get the datasets that no edge has brought
                fresh := ARRAY(
                    SELECT l::store.link FROM unnest(store.links_of(ARRAY(
                        SELECT DISTINCT job FROM unnest(given[inner_links + 1:]) WHERE job <> store.nobody()))) l
                    EXCEPT
                    SELECT unnest(ARRAY[store.half_link(false, source, job), store.half_link(true, target, job)])
                    FROM unnest(given));
                inner_links := NULL;
                CONTINUE;
            END IF;
            inner_links := cardinality(given);
            visited := visited || frontier;
            waiting := '{}';
            distance := distance + 1;
        END IF;
        fresh := store.links_at(frontier[:portion], true);
        frontier := frontier[portion + 1:];
    END LOOP;
END $$;
COMMENT ON FUNCTION lineage.neighbourhood IS 'The current edges around a `job` or `dataset` (the `kind`), followed both ways, nearest first, tests included. Depth 0 is the job''s latest inputs and outputs, or what writes the dataset; each further depth adds whatever reads or writes a dataset that was reached. A null limit is none.';

CALL store.expose('lineage.latest_versions', 'lineage.neighbourhood');
