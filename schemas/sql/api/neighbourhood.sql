-- The graph around a job or dataset, whichever way its edges point.

CREATE TYPE store.link AS (source uuid, target uuid, job uuid);

-- That of its last successful run or job event, or else of its latest run.
CREATE FUNCTION store.latest_version(job uuid) RETURNS TABLE (id uuid, listed_id uuid) STABLE
BEGIN ATOMIC
    SELECT id, listed_id FROM store.job_versions WHERE job_id = job AND (SELECT true FROM store.visible_jobs WHERE id = job)
    ORDER BY greatest(completed_at, declared_at) DESC NULLS LAST, last_seen DESC, latest_run_id DESC, id LIMIT 1;
END;

CREATE OR REPLACE FUNCTION lineage.latest_versions(namespaces text[], names text[])
RETURNS TABLE (place integer, version_id uuid, direction text, namespace text, name text) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT asked.place::integer, v.listed_id, CASE WHEN m.is_output THEN 'output' ELSE 'input' END, d.namespace, d.name
    FROM unnest(namespaces, names) WITH ORDINALITY AS asked (namespace, name, place)
    CROSS JOIN store.latest_version(store.name_id(asked.namespace, asked.name)) v
    JOIN store.job_version_datasets m ON m.version_id = v.id
    JOIN store.visible_datasets d ON d.id = m.dataset_id;
END $$;
COMMENT ON FUNCTION lineage.latest_versions IS 'For each of several jobs, the rows of `job_version_datasets` of its last successful run or job event, or else of its latest run. `place` is the job''s position, from 1.';

CREATE FUNCTION store.half_link(is_output boolean, node uuid, job uuid) RETURNS store.link IMMUTABLE
RETURN (CASE WHEN NOT is_output THEN node END, CASE WHEN is_output THEN node END, job)::store.link;

-- The inputs and outputs of that version, unless they are temporary.
CREATE FUNCTION store.links_of(jobs uuid[], o store.walk_options) RETURNS store.link[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT store.half_link(d.is_output, d.node_id, job)
        FROM unnest(jobs) AS job CROSS JOIN store.latest_version(job) v JOIN store.job_version_datasets d ON d.version_id = v.id
        WHERE store.may_reach(d.node_id, o) AND NOT EXISTS (SELECT FROM store.temporary_nodes t WHERE t.node_id = d.node_id)
          AND NOT EXISTS (SELECT FROM store.hidden_nodes WHERE id = d.node_id) AND NOT EXISTS (SELECT FROM store.hidden_jobs WHERE id = job));
END $$;

-- The current edges at these nodes, and the jobs whose latest version only reads or only writes one of them. Each version is
-- looked up, since a join hashed a few thousand of them for every level.
CREATE FUNCTION store.links_at(ids uuid[], both_ways boolean, up store.walk_options) RETURNS store.link[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    down store.walk_options := up;
BEGIN
    down.upward := false;
    RETURN ARRAY(
        SELECT (far, near, job)::store.link FROM store.steps(ids, up)
        UNION ALL
        SELECT (near, far, job)::store.link FROM store.steps(ids, down) WHERE both_ways
        UNION ALL
        SELECT store.half_link(is_output, node_id, job)
        FROM (SELECT d.is_output, d.node_id, (
                  SELECT job_id FROM store.job_versions v
                  WHERE v.id = d.version_id AND CASE WHEN CASE WHEN d.is_output THEN NOT v.has_inputs ELSE both_ways AND NOT v.has_outputs END
                                                     THEN v.id = (SELECT id FROM store.latest_version(v.job_id)) END) AS job
              FROM store.job_version_datasets d
              WHERE d.dataset_id = ANY (ids || ARRAY(SELECT dataset_id FROM store.nodes WHERE node_id = ANY (ids)))) AS used
        WHERE job IS NOT NULL AND NOT store.is_hidden(job, true));
END $$;

CREATE FUNCTION store.links_around(kind text, namespace text, name text, max_depth integer, max_links integer, o store.walk_options)
RETURNS TABLE (source uuid, target uuid, job uuid, depth integer) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    portion CONSTANT integer := 40;  -- nodes at a time, so that little is worked out past the limit
    frontier uuid[] := '{}';
    visited uuid[] := '{}';
    starts uuid[] := '{}';
    given store.link[] := '{}';
    fresh store.link[];
    distance integer := 0;
    inner_links integer := 0;  -- how many of `given` came before this depth
BEGIN
    IF kind = 'job' THEN
        fresh := store.links_of(ARRAY(SELECT job_id FROM store.jobs_named(store.name_id(namespace, name))), o);
    ELSE
        starts := ARRAY(SELECT id FROM store.node_named(namespace, name, o.limits) WHERE id IS NOT NULL);
        fresh := store.links_at(starts, false, o);
    END IF;
    LOOP
        fresh := ARRAY(SELECT l::store.link FROM (SELECT * FROM unnest(fresh) EXCEPT SELECT * FROM unnest(given)) l
                       ORDER BY job, source, target LIMIT max_links - cardinality(given));
        given := given || fresh;
        RETURN QUERY SELECT *, distance FROM unnest(fresh);
        IF cardinality(given) >= max_links THEN
            RETURN;
        ELSIF frontier = '{}' THEN
            frontier := ARRAY(SELECT DISTINCT id FROM (SELECT unnest(ARRAY[source, target]) FROM unnest(given[inner_links + 1:])
                                                       UNION ALL SELECT unnest(starts)) AS ends (id)
                              WHERE id IS NOT NULL AND id NOT IN (SELECT unnest(visited)) ORDER BY 1);
            IF frontier = '{}' THEN
                RETURN;
            END IF;
            EXIT WHEN distance >= max_depth;
            inner_links := cardinality(given);
            visited := visited || frontier;
            distance := distance + 1;
        END IF;
        fresh := store.links_at(frontier[:portion], true, o);
        frontier := frontier[portion + 1:];
    END LOOP;
    RETURN QUERY  -- the outermost jobs get the datasets that no edge has brought
    SELECT *, distance
    FROM (SELECT * FROM unnest(store.links_of(ARRAY(SELECT DISTINCT job FROM unnest(given[inner_links + 1:])), o))
          EXCEPT SELECT source, NULL, job FROM unnest(given)
          EXCEPT SELECT NULL, target, job FROM unnest(given)) AS halves
    ORDER BY job, source, target LIMIT max_links - cardinality(given);
END $$;

CREATE OR REPLACE FUNCTION lineage.neighbourhood(
    kind text, namespace text, name text, max_depth integer DEFAULT 2, max_links integer DEFAULT 1000
) RETURNS SETOF lineage.link LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET work_mem = '64MB' AS $$
DECLARE
    o CONSTANT store.walk_options := store.walk_options(true, NULL, true, true, NULL, true);
BEGIN
    RETURN QUERY
    WITH links AS (SELECT * FROM store.links_around(kind, neighbourhood.namespace, neighbourhood.name, max_depth, max_links, o) WITH ORDINALITY),
         named AS (SELECT * FROM store.node_names(ARRAY(SELECT source FROM links UNION SELECT target FROM links), o.limits))
    SELECT s.namespace, s.name, t.namespace, t.name, j.namespace, j.name, l.depth
    FROM links l LEFT JOIN named s ON s.id = l.source LEFT JOIN named t ON t.id = l.target
    LEFT JOIN store.job_names(ARRAY(SELECT DISTINCT job FROM links), o.limits) j ON j.id = l.job
    ORDER BY l.ordinality;
END $$;
COMMENT ON FUNCTION lineage.neighbourhood IS 'The current edges around a `job` or `dataset` (the `kind`), followed both ways, nearest first, tests included. Depth 0 is the job''s latest inputs and outputs, or what writes the dataset; each further depth adds whatever reads or writes a dataset that was reached. A null limit is none.';

CALL store.expose('lineage.latest_versions', 'lineage.neighbourhood');
