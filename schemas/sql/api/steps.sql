-- One step through the graph, from a set of nodes. A node is a canonical name.

-- With `during`, only the edges that were current at some time in it are followed. Unless `every` is set, a set of
-- sources is crossed only once, which reaches the same nodes without pairing a thousand inputs with a thousand outputs.
CREATE TYPE store.walk_options AS (
    upward boolean, since timestamptz, include_tests boolean, only_current boolean, during tstzrange, every boolean,
    limits text[]);

CREATE FUNCTION store.walk_options(
    upward boolean, since timestamptz, include_tests boolean, only_current boolean, as_of timestamptz, every boolean
) RETURNS store.walk_options STABLE
RETURN (upward, coalesce(since, '-infinity'), include_tests IS TRUE, only_current IS TRUE AND as_of IS NULL,
        CASE WHEN as_of IS NOT NULL THEN tstzrange(least(as_of, '10001-01-01Z'), least(as_of, '10001-01-01Z'), '[]') END,
        every, store.limits())::store.walk_options;

-- When in that range an output's edges were current. Those of a run that later failed count only at one instant.
CREATE FUNCTION store.current_during(version uuid, target uuid, node uuid, during tstzrange) RETURNS tstzmultirange
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN (SELECT range_agg(tstzrange(since, until) * during) FROM store.output_intervals
            WHERE version_id = version AND target_id = target AND tstzrange(since, until) && during
              AND (status <> 'failed' OR lower(during) = upper(during)))
         - (SELECT coalesce(range_agg(tstzrange(since, until)), '{}') FROM store.node_intervals
            WHERE node_id = node AND is_dead_end AND tstzrange(since, until) && during);
END $$;

CREATE FUNCTION store.followed_outputs(o store.walk_options)
RETURNS TABLE (version_id uuid, target_id uuid, node_id uuid, job_id uuid, source_set uuid, column_set uuid,
               first_seen timestamptz, last_seen timestamptz, is_current boolean, during tstzmultirange) STABLE
BEGIN ATOMIC
    SELECT version_id, target_id, node_id, job_id, source_set, column_set, first_seen, least(last_seen, upper(o.during)),
           is_current OR o.during IS NOT NULL, store.current_during(version_id, target_id, node_id, o.during)
    FROM store.outputs
    WHERE (least(last_seen, upper(o.during)) >= o.since OR job_node = store.site_id())
      AND (o.include_tests OR NOT is_test) AND (is_current OR NOT o.only_current)
      AND (o.during IS NULL OR NOT isempty(store.current_during(version_id, target_id, node_id, o.during)))
      AND (o.limits = '{}' OR job_id = store.nil_id() OR (SELECT store.may_read(namespace, o.limits) FROM store.jobs WHERE id = job_id));
END;

CREATE FUNCTION store.may_reach(node uuid, o store.walk_options) RETURNS boolean STABLE
RETURN o.limits = '{}' OR store.shown_as(node, o.limits) IS NOT NULL;

-- `during` is worked out only where it is needed, to join steps through a temporary node.
CREATE TYPE store.step AS (
    near uuid, far uuid, job uuid, first_seen timestamptz, last_seen timestamptz, is_current boolean, evidence text,
    during tstzmultirange);

CREATE FUNCTION store.direct_steps(nodes uuid[], o store.walk_options) RETURNS SETOF store.step STABLE
BEGIN ATOMIC
    SELECT * FROM (
        SELECT f.node_id, s.source_node AS far, f.job_id, f.first_seen, f.last_seen, f.is_current, s.evidence, f.during
        FROM (SELECT DISTINCT ON (source_set, CASE WHEN o.every THEN version_id END, CASE WHEN o.every THEN target_id END) *
              FROM store.followed_outputs(o) WHERE node_id = ANY (nodes)
              ORDER BY source_set, CASE WHEN o.every THEN version_id END, CASE WHEN o.every THEN target_id END, node_id, job_id DESC) f
        JOIN store.output_sources s ON s.set_id = f.source_set
        WHERE o.upward
        UNION ALL
        SELECT s.source_node, f.node_id, f.job_id, f.first_seen, f.last_seen, f.is_current, s.evidence, f.during
        FROM (SELECT DISTINCT ON (set_id, CASE WHEN o.every THEN source_id END, CASE WHEN o.every THEN evidence END) *
              FROM store.output_sources WHERE source_node = ANY (nodes)
              ORDER BY set_id, CASE WHEN o.every THEN source_id END, CASE WHEN o.every THEN evidence END, source_node) s
        JOIN store.followed_outputs(o) f ON f.source_set = s.set_id
        WHERE NOT o.upward) AS step
    -- The middle test only spares most calls of the last.
    WHERE o.limits = '{}' OR (SELECT store.may_read(namespace, o.limits) FROM store.datasets WHERE id = far) OR store.may_reach(far, o);
END;

-- Goes on through temporary nodes. Such an edge has the job that wrote its target, and is as old as its oldest part.
CREATE FUNCTION store.steps(nodes uuid[], o store.walk_options) RETURNS SETOF store.step LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM store.temporary_nodes) THEN
        RETURN QUERY SELECT near, far, job, first_seen, last_seen, is_current, evidence, NULL::tstzmultirange FROM store.direct_steps(nodes, o);
        RETURN;
    END IF;
    RETURN QUERY
    WITH RECURSIVE joined AS (
        SELECT * FROM store.direct_steps(nodes, o)
        UNION
        SELECT j.near, s.far, CASE WHEN o.upward THEN j.job ELSE s.job END, greatest(j.first_seen, s.first_seen),
               least(j.last_seen, s.last_seen), j.is_current AND s.is_current,
               CASE WHEN o.upward THEN j.evidence ELSE s.evidence END, j.during * s.during
        FROM joined j JOIN store.temporary_nodes t ON t.node_id = j.far CROSS JOIN store.direct_steps(ARRAY[t.node_id], o) s
        WHERE isempty(j.during * s.during) IS NOT TRUE
    )
    SELECT * FROM joined WHERE NOT EXISTS (SELECT FROM store.temporary_nodes WHERE node_id = far);
END $$;
