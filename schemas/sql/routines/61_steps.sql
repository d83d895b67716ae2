-- One step through the graph, from a set of nodes. A node is a canonical name.

-- Unless `every` is set, a job version is left from only one of the nodes, which reaches the same ones without
-- pairing a thousand inputs with a thousand outputs.
-- `only_succeeded` keeps the writes that succeeded from `since` on, of datasets that are not dropped.
CREATE TYPE store.walk_options AS (
    upward boolean, since timestamptz, include_tests boolean, only_current boolean, as_of timestamptz, every boolean,
    only_succeeded boolean);

CREATE FUNCTION store.walk_options(
    upward boolean, since timestamptz, include_tests boolean, only_current boolean, as_of timestamptz
) RETURNS store.walk_options IMMUTABLE
RETURN (upward, coalesce(since, '-infinity'), include_tests IS TRUE, only_current IS TRUE OR as_of IS NOT NULL,
        as_of, false, false)::store.walk_options;

CREATE TYPE store.step AS (
    near uuid, far uuid, job uuid, first_seen timestamptz, last_seen timestamptz, is_current boolean, evidence text,
    into_dropped boolean);

CREATE FUNCTION store.followed_writes(nodes uuid[], o store.walk_options) RETURNS SETOF store.write STABLE
BEGIN ATOMIC
    SELECT * FROM (SELECT * FROM store.writes_into(nodes, o.as_of, o.only_current OR o.every) OFFSET 0) w
    WHERE last_seen >= o.since AND (is_current OR NOT o.only_current)
      AND (NOT o.only_succeeded OR (succeeded_at >= o.since AND dropped_at IS NULL))
      AND (o.include_tests OR (SELECT job_type FROM store.typed_jobs WHERE id = job_id) IS DISTINCT FROM 'TEST');
END;

CREATE FUNCTION store.steps_up(nodes uuid[], o store.walk_options) RETURNS SETOF store.step STABLE
BEGIN ATOMIC
    WITH writes AS MATERIALIZED (SELECT * FROM store.followed_writes(nodes, o))
    SELECT node, coalesce((SELECT node_id FROM store.visible_nodes WHERE dataset_id = source), source), job_id, first_seen,
           last_seen, is_current, evidence, dropped_at IS NOT NULL
    FROM (SELECT w.node, input.dataset_id AS source, w.job_id, w.first_seen, w.pairs_seen AS last_seen,
                 w.pairs_current AS is_current, 'inputs' AS evidence, w.dropped_at
          FROM (SELECT DISTINCT ON (version_id, CASE WHEN o.every THEN dataset_id END) * FROM writes
                WHERE pairs_seen >= o.since AND (pairs_current OR NOT o.only_current)
                ORDER BY version_id, CASE WHEN o.every THEN dataset_id END, dropped_at NULLS FIRST, node) w
          CROSS JOIN LATERAL (SELECT dataset_id FROM store.visible_job_version_datasets
                              WHERE version_id = w.version_id AND NOT is_output OFFSET 0) AS input
          UNION ALL
          SELECT w.node, e.source_id, w.job_id, w.first_seen, w.last_seen, w.is_current, e.evidence, w.dropped_at
          FROM writes w
          CROSS JOIN LATERAL (SELECT source_id, evidence FROM store.visible_claimed_edges
                              WHERE history_id = ANY (w.claims) AND target_id = w.dataset_id OFFSET 0) e
          WHERE w.claims <> '{}' AND store.claim_stands(e.evidence, w.traits, w.version_id, e.source_id)) AS edge;
END;

-- Most nodes have only ever been written in one way, by a run with few datasets and none below it. With nothing to
-- weigh, their edges take half the time. `steps` is null for any other node.
CREATE FUNCTION store.plain_steps_up(nodes uuid[], o store.walk_options) RETURNS TABLE (node uuid, steps store.step[]) STABLE
BEGIN ATOMIC
    SELECT node, (
        SELECT CASE WHEN v.last_seen < o.since OR (o.only_current AND v.completed_at IS NULL AND v.open_at IS NULL)
                         OR (o.only_succeeded AND (v.completed_at >= o.since) IS NOT TRUE)
                         OR (NOT o.include_tests AND (SELECT job_type FROM store.typed_jobs WHERE id = v.job_id) = 'TEST')
                    THEN '{}'
                    ELSE ARRAY(
                        SELECT (node, coalesce((SELECT node_id FROM store.visible_nodes WHERE dataset_id = i.dataset_id), i.dataset_id),
                                v.job_id, v.first_seen, v.last_seen, coalesce(v.completed_at, v.open_at) IS NOT NULL,
                                'inputs', false)::store.step
                        FROM store.visible_job_version_datasets i WHERE version_id = v.id AND NOT is_output) END
        FROM (SELECT * FROM store.visible_job_versions WHERE o.as_of IS NULL AND id = (written[1]).version_id
              UNION ALL
              SELECT * FROM store.version_as_of((written[1]).version_id, (written[1]).dataset_id, o.as_of)
              WHERE o.as_of IS NOT NULL) v
        WHERE cardinality(written) = 1
          AND (written[1]).traits & 465 = 64  -- listed, and no DROP, RENAME or `lineage` facet
          AND v.size <= 50 AND v.has_inputs AND NOT v.is_explicit AND v.declared_at IS NULL AND v.last_seen IS NOT NULL
          AND (SELECT true FROM store.visible_runs
               WHERE parent_run_id = ANY (ARRAY[v.latest_run_id, v.completed_by, v.open_by]) LIMIT 1) IS NULL
          AND CASE WHEN (written[1]).claims = '{}' THEN true ELSE (
              SELECT true FROM store.visible_claimed_edges
              WHERE history_id = ANY ((written[1]).claims) AND NOT store.is_input(v.id, source_id) LIMIT 1) IS NULL END)
    FROM (SELECT node, ARRAY(
              SELECT output FROM store.members(node) m CROSS JOIN LATERAL (
                  SELECT d FROM store.visible_job_version_datasets d WHERE dataset_id = m.id AND is_output OFFSET 0) AS one (output)
              LIMIT 2) AS written
          FROM unnest(nodes) AS node OFFSET 0) AS each
    OFFSET 0;
END;

-- The nodes to which an edge from these may lead.
CREATE FUNCTION store.candidates_below(nodes uuid[]) RETURNS TABLE (node uuid) STABLE
BEGIN ATOMIC
    WITH here AS MATERIALIZED (SELECT m.id FROM unnest(nodes) AS node CROSS JOIN store.members(node) m)
    SELECT DISTINCT coalesce((SELECT node_id FROM store.visible_nodes WHERE dataset_id = id), id)
    FROM (SELECT d.dataset_id
          FROM (SELECT DISTINCT version_id FROM here CROSS JOIN LATERAL (
                    SELECT version_id FROM store.visible_job_version_datasets
                    WHERE dataset_id = here.id AND NOT is_output OFFSET 0) d) AS reader
          CROSS JOIN LATERAL (SELECT dataset_id FROM store.visible_job_version_datasets
                              WHERE version_id = reader.version_id AND is_output AND traits & 192 = 64 OFFSET 0) d
          UNION
          SELECT target_id FROM here CROSS JOIN LATERAL (
              SELECT target_id FROM store.visible_claimed_edges WHERE source_id = here.id OFFSET 0) e) AS target (id);
END;

-- What reads the nodes and what writes the targets meet in JSON objects rather than in a join, for which the planner
-- would guess ten rows and choose a quadratic loop.
CREATE FUNCTION store.steps_down(nodes uuid[], targets uuid[], o store.walk_options) RETURNS SETOF store.step STABLE
BEGIN ATOMIC
    WITH here AS MATERIALIZED (
        SELECT node, m.id FROM unnest(nodes) AS node CROSS JOIN store.members(node) m
    ), readers AS MATERIALIZED (
        SELECT version_id, (array_agg(DISTINCT node))[:CASE WHEN o.every THEN 2147483647 ELSE 1 END] AS nears
        FROM here CROSS JOIN LATERAL (
            SELECT version_id FROM store.visible_job_version_datasets WHERE dataset_id = here.id AND NOT is_output OFFSET 0) d
        GROUP BY version_id
    ), claimed AS MATERIALIZED (
        SELECT history_id, target_id, jsonb_agg(jsonb_build_array(node, here.id, evidence)) AS sources
        FROM here CROSS JOIN LATERAL (SELECT * FROM store.visible_claimed_edges WHERE source_id = here.id OFFSET 0) e
        GROUP BY history_id, target_id
    ), writes AS MATERIALIZED (
        SELECT * FROM store.followed_writes(targets, o)
    )
    SELECT near::uuid, node, job_id, first_seen, pairs_seen, pairs_current, 'inputs', dropped_at IS NOT NULL
    FROM writes
    CROSS JOIN jsonb_array_elements_text((SELECT jsonb_object_agg(version_id, nears) FROM readers) -> version_id::text) AS near
    WHERE pairs_seen >= o.since AND (pairs_current OR NOT o.only_current)
    UNION ALL
    SELECT (source ->> 0)::uuid, node, job_id, first_seen, last_seen, is_current, source ->> 2, dropped_at IS NOT NULL
    FROM writes
    CROSS JOIN unnest(claims) AS claim
    CROSS JOIN jsonb_array_elements(
        (SELECT jsonb_object_agg(concat(history_id, target_id), sources) FROM claimed) -> concat(claim, dataset_id)) AS source
    WHERE store.claim_stands(source ->> 2, traits, version_id, (source ->> 1)::uuid);
END;

-- An edge into a dropped node is current only if that leads on. So it is with `temporary` nodes.
CREATE FUNCTION store.direct_steps(nodes uuid[], temporary uuid[], o store.walk_options) RETURNS store.step[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    steps store.step[];
    targets uuid[];
    dropped uuid[];
    dead_ends uuid[];
BEGIN
    IF o.upward THEN
        WITH plain AS MATERIALIZED (SELECT * FROM store.plain_steps_up(nodes, o))
        SELECT ARRAY(SELECT unnest(p.steps) FROM plain p), ARRAY(SELECT node FROM plain p WHERE p.steps IS NULL)
        INTO steps, nodes;
        dropped := temporary;
        IF nodes <> '{}' THEN
            SELECT steps || array_agg(s), dropped || array_agg(near) FILTER (WHERE is_current AND into_dropped)
            INTO steps, dropped FROM store.steps_up(nodes, o) s;
        END IF;
    ELSE
        targets := ARRAY(SELECT node FROM store.candidates_below(nodes));
        WITH plain AS MATERIALIZED (SELECT * FROM store.plain_steps_up(targets, o))
        SELECT ARRAY(SELECT (far, near, job, first_seen, last_seen, is_current, evidence, into_dropped)::store.step
                     FROM plain p CROSS JOIN unnest(p.steps) WHERE (far IN (SELECT unnest(nodes))) IS TRUE),
               ARRAY(SELECT node FROM plain p WHERE p.steps IS NULL)
        INTO steps, targets;
        IF targets <> '{}' THEN
            SELECT steps || array_agg(s), array_agg(far) FILTER (WHERE is_current AND into_dropped)
            INTO steps, dropped FROM store.steps_down(nodes, targets, o) s;
        END IF;
    END IF;
    IF dropped IS NULL THEN
        RETURN steps;
    END IF;
    dead_ends := ARRAY(SELECT node FROM (SELECT DISTINCT unnest(dropped) OFFSET 0) AS each (node)
                       WHERE NOT store.leads_on(node, o.as_of));
    RETURN ARRAY(
        SELECT (near, far, job, first_seen, last_seen, is_current AND is_live, evidence, into_dropped)::store.step
        FROM (SELECT *, CASE WHEN o.upward THEN near ELSE far END NOT IN (SELECT unnest(dead_ends)) AS is_live
              FROM unnest(steps)) AS each
        WHERE is_live OR NOT o.only_current);
END $$;

-- Goes on through temporary nodes. Such an edge has the job that wrote its target, and is as old as its oldest part.
CREATE FUNCTION store.steps(nodes uuid[], o store.walk_options) RETURNS store.step[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    steps store.step[];
    fresh store.step[];
    beyond store.step[];
    frontier uuid[];
    passed uuid[] := '{}';
    onward jsonb;
BEGIN
    IF NOT EXISTS (SELECT FROM store.temporary_nodes) THEN
        RETURN store.direct_steps(nodes, NULL, o);
    END IF;
    steps := store.direct_steps(nodes, (SELECT array_agg(node_id) FROM store.temporary_nodes WHERE node_id = ANY (nodes)), o);
    fresh := steps;
    LOOP
        frontier := ARRAY(SELECT far FROM unnest(fresh) WHERE (SELECT true FROM store.temporary_nodes WHERE node_id = far)
                          EXCEPT SELECT unnest(passed));
        EXIT WHEN frontier = '{}';
        fresh := store.direct_steps(frontier, NULL, o);
        beyond := beyond || fresh;
        passed := passed || frontier;
    END LOOP;
    IF passed = '{}' THEN
        RETURN steps;
    END IF;
    SELECT jsonb_object_agg(near, ways) INTO onward
    FROM (SELECT near, jsonb_agg(s) AS ways FROM unnest(beyond) s GROUP BY near) AS each;
    RETURN ARRAY(
        WITH RECURSIVE joined AS (
            SELECT * FROM unnest(steps)
            UNION
            SELECT j.near, s.far, CASE WHEN o.upward THEN j.job ELSE s.job END, greatest(j.first_seen, s.first_seen),
                   least(j.last_seen, s.last_seen), j.is_current AND s.is_current,
                   CASE WHEN o.upward THEN j.evidence ELSE s.evidence END, false
            FROM joined j CROSS JOIN jsonb_populate_recordset(NULL::store.step, onward -> j.far::text) s
        )
        SELECT j::store.step FROM joined j WHERE far NOT IN (SELECT unnest(passed)));
END $$;

-- The canonical name of a job; no row for the job nobody.
CREATE FUNCTION store.job_named(job uuid) RETURNS TABLE (namespace text, name text) STABLE
BEGIN ATOMIC
    SELECT namespace, name FROM store.visible_job_nodes WHERE job_id = job
    UNION ALL
    SELECT namespace, name FROM store.visible_jobs WHERE id = job
    LIMIT 1;
END;
