-- Which job versions write a dataset, and which of them still count. All is worked out when it is asked for, so
-- a late FAIL or a changed naming rule applies to all history at once.
--
-- `OFFSET 0` fixes the order of look-ups: each starts from what the one before it found. What is seldom needed is
-- PL/pgSQL, which is planned only when it is called.

CREATE FUNCTION store.has_children(run uuid) RETURNS TABLE (found boolean) STABLE
BEGIN ATOMIC
    SELECT true FROM store.visible_runs WHERE parent_run_id = run LIMIT 1;
END;

-- Whether a run below this one wrote the node from some source. Its pairs then stand in place of this run's.
CREATE FUNCTION store.is_delegated(run uuid, node uuid) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        WITH RECURSIVE below (id) AS (
            SELECT run
            UNION
            SELECT child.id FROM below
            CROSS JOIN LATERAL (SELECT id FROM store.visible_runs WHERE parent_run_id = below.id OFFSET 0) AS child
        )
        SELECT FROM below
        CROSS JOIN LATERAL (SELECT version_id FROM store.job_version_runs WHERE run_id = below.id OFFSET 0) r
        CROSS JOIN LATERAL (SELECT * FROM store.visible_job_version_datasets WHERE version_id = r.version_id AND is_output OFFSET 0) d
        WHERE below.id <> run
          AND coalesce((SELECT node_id FROM store.visible_nodes WHERE dataset_id = d.dataset_id), d.dataset_id) = node
          AND ((d.traits & 64 <> 0 AND (SELECT has_inputs FROM store.visible_job_versions WHERE id = d.version_id))
               OR (SELECT true FROM store.visible_claimed_edges
                   WHERE history_id = ANY (d.claims) AND target_id = d.dataset_id LIMIT 1)));
END $$;

-- When a run of this version last wrote the dataset with no such help. It looks at the latest ten runs of each
-- status, so that a task with years of history costs no more than a new one.
CREATE FUNCTION store.last_undelegated(version uuid, dataset uuid) RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
DECLARE
    node CONSTANT uuid := coalesce((SELECT node_id FROM store.visible_nodes WHERE dataset_id = dataset), dataset);
BEGIN
    RETURN (SELECT last_seen
            FROM (SELECT r.* FROM unnest('{c, o, f, d}'::"char"[]) AS kind CROSS JOIN LATERAL (
                      SELECT run_id, last_seen FROM store.job_version_runs WHERE version_id = version AND status = kind
                      ORDER BY at DESC, run_id DESC LIMIT 10) r
                  ORDER BY last_seen DESC OFFSET 0) AS latest
            WHERE NOT store.is_delegated(run_id, node) LIMIT 1);
END $$;

-- How the runs of a version stood at a past time, for one of its outputs.
CREATE FUNCTION store.runs_as_of(version uuid, dataset uuid, as_of timestamptz)
RETURNS TABLE (completed_at timestamptz, open_at timestamptz, declared_at timestamptz, completed_by uuid, open_by uuid) STABLE
BEGIN ATOMIC
    SELECT completed.at, open.at, (SELECT at FROM store.latest_run(version, 'd', as_of)), completed.run_id, open.run_id
    FROM (SELECT) AS one
    LEFT JOIN store.latest_run(version, 'c', as_of) AS completed ON true
    LEFT JOIN LATERAL (
        SELECT least(at, as_of) AS at, run_id
        FROM (SELECT * FROM store.latest_run(version, 'o', as_of)
              UNION ALL  -- those that were under way are among the next to end
              SELECT later.* FROM unnest('{c, o, f}'::"char"[]) AS kind CROSS JOIN LATERAL (
                  SELECT * FROM store.job_version_runs WHERE version_id = version AND status = kind AND at > as_of
                  ORDER BY at, run_id LIMIT 100) AS later) r
        WHERE first_seen <= as_of
          AND (SELECT u.first_seen > as_of FROM store.visible_run_datasets u
               WHERE (u.run_id, u.is_output, u.dataset_id, u.job_id) = (r.run_id, true, dataset, r.job_id)) IS NOT TRUE
        ORDER BY 1 DESC, 2 DESC LIMIT 1) AS open ON true
    OFFSET 0;
END;

-- The version as it would have been summed up then.
CREATE FUNCTION store.version_as_of(version uuid, dataset uuid, as_of timestamptz)
RETURNS SETOF store.visible_job_versions STABLE
BEGIN ATOMIC
    SELECT v.id, v.job_id, v.digest, v.size, v.is_explicit, v.first_seen, past.*, v.has_inputs
    FROM store.visible_job_versions v
    CROSS JOIN LATERAL (
        SELECT v.last_seen, v.completed_at, v.open_at, v.declared_at, v.latest_run_id, v.completed_by, v.open_by
        WHERE v.last_seen <= as_of
        UNION ALL
        SELECT greatest(r.completed_at, r.open_at, r.declared_at), r.completed_at, r.open_at, r.declared_at,
               -- Only what was current is asked for, and a run with no children spares the caller a search below it.
               CASE WHEN (SELECT found FROM store.has_children(r.completed_by)) IS NULL THEN r.completed_by END,
               r.completed_by, r.open_by
        FROM store.runs_as_of(version, dataset, as_of) r WHERE (v.last_seen <= as_of) IS NOT TRUE
        OFFSET 0) AS past
    WHERE v.id = version AND v.first_seen <= as_of AND past.last_seen IS NOT NULL;
END;

-- The same, for a query that is started once for each row of a view, and should not set all that up each time.
CREATE FUNCTION store.version_as_of_lazily(version uuid, dataset uuid, as_of timestamptz)
RETURNS SETOF store.visible_job_versions LANGUAGE plpgsql STABLE ROWS 1 AS $$
BEGIN
    RETURN QUERY SELECT * FROM store.version_as_of(version, dataset, as_of);
END $$;

-- The time of the last job event that named any dataset, under any name of the job.
CREATE FUNCTION store.last_declared(job_node uuid, as_of timestamptz) RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT max(r.at)
            FROM (SELECT job_node WHERE NOT EXISTS (SELECT FROM store.visible_job_nodes WHERE job_id = job_node)
                  UNION ALL
                  SELECT job_id FROM store.visible_job_nodes WHERE node_id = job_node) AS job (id)
            CROSS JOIN LATERAL (SELECT id FROM store.visible_job_versions WHERE job_id = job.id AND declared_at IS NOT NULL OFFSET 0) v
            CROSS JOIN store.latest_run(v.id, 'd', coalesce(as_of, 'infinity')) r);
END $$;

-- When the last successful run of this version began, if such a run replaces the whole dataset.
CREATE FUNCTION store.replaced_at(version uuid, job uuid, traits smallint, as_of timestamptz) RETURNS timestamptz
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF traits & 16 = 0 AND (traits & 12 = 0 OR traits & 32 <> 0) AND NOT EXISTS (
        SELECT FROM store.visible_facets WHERE id = (SELECT store.facet_id(facets ->> 'jobType') FROM store.visible_jobs WHERE id = job)
          AND upper(normal ->> 'integration') = 'DBT' AND normal ->> 'job_type' = 'MODEL') THEN
        RETURN NULL;
    END IF;
    as_of := coalesce(as_of, 'infinity');
    RETURN (SELECT max(first_seen) FROM store.job_version_runs
            WHERE version_id = version AND status = 'c'
              AND at BETWEEN (SELECT first_seen FROM store.latest_run(version, 'c', as_of)) AND as_of);
END $$;

-- The outputs of job versions that are these nodes. `is_write` leaves out a DROP, and a CREATE with no source,
-- which is how CREATE TABLE IF NOT EXISTS is reported.
CREATE FUNCTION store.outputs_into(nodes uuid[], as_of timestamptz)
RETURNS TABLE (node uuid, dataset_id uuid, traits smallint, claims uuid[], v store.visible_job_versions, job_node uuid,
               has_sources boolean, has_pairs boolean, is_drop boolean, is_write boolean) STABLE
BEGIN ATOMIC
    SELECT node, d.dataset_id, d.traits, d.claims, v,
           coalesce((SELECT node_id FROM store.visible_job_nodes WHERE job_id = (v).job_id), (v).job_id), has_sources,
           d.traits & 192 = 64 AND (v).has_inputs AND NOT (v).is_explicit,
           d.traits & 63 = 1 OR d.traits & 272 = 256,
           d.traits & 192 <> 0 AND d.traits & 31 <> 1 AND (d.traits & 31 <> 4 OR has_sources)
    FROM unnest(nodes) AS node
    CROSS JOIN store.members(node) m
    CROSS JOIN LATERAL (SELECT * FROM store.visible_job_version_datasets WHERE dataset_id = m.id AND is_output OFFSET 0) d
    CROSS JOIN LATERAL (
        SELECT j FROM store.visible_job_versions j WHERE as_of IS NULL AND id = d.version_id AND last_seen IS NOT NULL
        UNION ALL
        SELECT j FROM store.version_as_of_lazily(d.version_id, d.dataset_id, as_of) j WHERE as_of IS NOT NULL
        OFFSET 0) AS version (v)
    CROSS JOIN LATERAL (SELECT (v).has_inputs OR d.claims <> '{}' AS has_sources) AS sources
    OFFSET 0;
END;

-- One output of a job version. Its `claims` give edges, and so does each input of the version if `pairs_seen` is set.
CREATE TYPE store.write AS (
    node uuid, dataset_id uuid, version_id uuid, job_id uuid, traits smallint, claims uuid[], first_seen timestamptz,
    last_seen timestamptz, is_current boolean, pairs_seen timestamptz, pairs_current boolean, dropped_at timestamptz,
    succeeded_at timestamptz);

-- Nothing is current unless `judged`. Whether a dropped node still leads anywhere is for the caller to ask.
CREATE FUNCTION store.writes_into(nodes uuid[], as_of timestamptz, judged boolean) RETURNS SETOF store.write STABLE
BEGIN ATOMIC
    WITH ranked AS (
        SELECT o.*, (v).id AS version_id, (v).completed_at, (v).completed_by, (v).open_at, (v).declared_at,
               first_value(CASE WHEN is_write THEN (v).completed_by END) OVER of_job AS last_run,
               first_value(CASE WHEN is_write THEN (v).completed_at END) OVER of_job AS last_run_at,
               max((v).declared_at) FILTER (WHERE traits & 128 <> 0) OVER of_job AS last_stated,
               max((v).declared_at) FILTER (WHERE traits & 128 = 0 AND claims <> '{}') OVER of_job AS last_claimed,
               max(greatest((v).completed_at, (v).declared_at)) FILTER (WHERE is_drop) OVER of_node AS last_drop,
               max(greatest((v).completed_at, (v).declared_at, (v).open_at))
                   FILTER (WHERE NOT is_drop AND (is_write OR traits & 30 <> 0)) OVER of_node AS last_life,
               CASE WHEN judged AND is_write AND has_sources AND (v).completed_at IS NOT NULL
                         AND count(*) OVER of_node > count(*) OVER of_job  -- it ends only other jobs' edges
                    THEN store.replaced_at((v).id, (v).job_id, traits, as_of) END AS replaced_at
        FROM store.outputs_into(nodes, as_of) o
        WINDOW of_node AS (PARTITION BY node),
               of_job AS (PARTITION BY node, job_node
                          ORDER BY is_write DESC, (v).completed_at DESC NULLS LAST, (v).completed_by DESC
                          ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
    ), led AS (
        SELECT *, first_value(job_node) OVER (PARTITION BY node ORDER BY replaced_at DESC NULLS LAST, job_node) AS replacer
        FROM ranked
    ), rivalled AS (  -- when another job last began to replace the node
        SELECT *, coalesce(CASE WHEN job_node <> replacer THEN max(replaced_at) OVER of_node
                                ELSE max(replaced_at) FILTER (WHERE job_node <> replacer) OVER of_node END,
                           '-infinity') AS ended_before
        FROM led WINDOW of_node AS (PARTITION BY node)
    ), reasoned AS (
        SELECT *, judged AND is_write AND (completed_by = last_run AND completed_at >= ended_before) IS TRUE AS by_success,
               judged AND is_write AND (open_at >= greatest(last_run_at, ended_before)) IS TRUE AS by_open,
               CASE WHEN NOT judged OR (declared_at >= ended_before) IS NOT TRUE THEN false
                    WHEN job_node <> store.nobody() THEN declared_at = store.last_declared(job_node, as_of)
                    WHEN traits & 128 <> 0 THEN declared_at = last_stated
                    ELSE (declared_at = last_claimed) IS TRUE END AS by_event,
               has_pairs AND (SELECT found FROM store.has_children((v).latest_run_id)) IS NULL AS is_plain
        FROM rivalled OFFSET 0
    )
    SELECT node, dataset_id, version_id, (v).job_id, traits, claims, (v).first_seen, (v).last_seen,
           by_success OR by_open OR by_event,
           CASE WHEN is_plain THEN (v).last_seen WHEN has_pairs THEN store.last_undelegated(version_id, dataset_id) END,
           has_pairs AND (
               by_event
               OR (by_success AND ((is_plain AND completed_by = (v).latest_run_id) IS TRUE
                                   OR NOT store.is_delegated(completed_by, node)))
               OR (by_open AND ((is_plain AND (v).open_by = (v).latest_run_id) IS TRUE
                                OR NOT store.is_delegated((v).open_by, node)))),
           CASE WHEN (last_life >= last_drop) IS NOT TRUE THEN last_drop END,
           CASE WHEN is_write THEN completed_at END
    FROM reasoned;
END;

-- A node's current writes, as text to search, after a `!` if it is dropped or temporary. Views ask once for each
-- row, so the answer for a node with many writes is remembered for the rest of the statement.
CREATE FUNCTION store.current_writes(wanted uuid, as_of timestamptz) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    subject CONSTANT text := concat('current', extract(epoch FROM as_of));
    answer text := store.recall(subject, wanted);
    writes bigint;
BEGIN
    IF answer IS NOT NULL THEN
        RETURN answer;
    END IF;
    SELECT count(*), concat(
               CASE WHEN bool_or(dropped_at IS NOT NULL) OR EXISTS (SELECT FROM store.temporary_nodes WHERE node_id = wanted)
                    THEN '!' END,
               string_agg(concat(version_id, dataset_id, CASE WHEN pairs_current THEN '+' END), ' ') FILTER (WHERE is_current))
    INTO writes, answer
    FROM store.writes_into(ARRAY[wanted], as_of, true);
    RETURN CASE WHEN writes > 8 THEN store.remember(subject, wanted, answer) ELSE answer END;
END $$;

CREATE FUNCTION store.is_among(writes text, version uuid, dataset uuid, pairs boolean) RETURNS boolean STABLE
RETURN strpos(writes, concat(version, dataset, CASE WHEN pairs THEN '+' END)) > 0;

-- Whether current edges lead from this dropped or temporary node, through any others, to one that is neither.
-- A test that reads it does not count.
CREATE FUNCTION store.leads_on(node uuid, as_of timestamptz) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    visited uuid[] := ARRAY[node];
    place integer := 1;
    edge record;
    writes text;
BEGIN
    WHILE place <= cardinality(visited) LOOP
        FOR edge IN
            SELECT e.*, coalesce((SELECT node_id FROM store.visible_nodes n WHERE n.dataset_id = e.dataset_id), e.dataset_id) AS far
            FROM store.members(visited[place]) m
            CROSS JOIN LATERAL (
                SELECT output.version_id, output.dataset_id, true AS pairs
                FROM store.visible_job_version_datasets input CROSS JOIN LATERAL (
                    SELECT * FROM store.visible_job_version_datasets WHERE version_id = input.version_id AND is_output OFFSET 0) AS output
                WHERE input.dataset_id = m.id AND NOT input.is_output
                UNION ALL
                SELECT c.version_id, c.dataset_id, false
                FROM store.visible_claimed_edges claimed CROSS JOIN LATERAL (
                    SELECT * FROM store.claims WHERE history_id = claimed.history_id AND dataset_id = claimed.target_id OFFSET 0) c
                WHERE source_id = m.id AND store.claim_stands(evidence, c.traits, c.version_id, source_id)
                OFFSET 0) e
            WHERE (SELECT job_type FROM store.typed_jobs
                   WHERE id = (SELECT job_id FROM store.visible_job_versions WHERE id = e.version_id)) IS DISTINCT FROM 'TEST'
        LOOP
            CONTINUE WHEN edge.far = ANY (visited);
            writes := store.current_writes(edge.far, as_of);
            CONTINUE WHEN NOT store.is_among(writes, edge.version_id, edge.dataset_id, edge.pairs);
            IF NOT writes ^@ '!' THEN
                RETURN true;
            END IF;
            visited := visited || edge.far;
        END LOOP;
        place := place + 1;
    END LOOP;
    RETURN false;
END $$;

-- Whether an output's claims are current, or with `pairs` its edges from the inputs.
CREATE FUNCTION store.is_current(version uuid, dataset uuid, pairs boolean, as_of timestamptz) RETURNS boolean
LANGUAGE plpgsql STABLE COST 10000 AS $$
DECLARE
    node CONSTANT uuid := coalesce((SELECT node_id FROM store.visible_nodes WHERE dataset_id = dataset), dataset);
    writes CONSTANT text := store.current_writes(node, as_of);
BEGIN
    RETURN store.is_among(writes, version, dataset, pairs) AND (NOT writes ^@ '!' OR store.leads_on(node, as_of));
END $$;

CALL store.expose('store.is_current', 'store.last_undelegated');
