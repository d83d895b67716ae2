-- The edges that appeared or went. An edge here is a pair of canonical names, whichever job gives it.

CREATE TYPE store.edge_change_found AS (
    source uuid, target uuid, job uuid, change text, first_seen timestamptz, last_seen timestamptz, is_current boolean,
    is_first boolean);

CREATE FUNCTION store.as_it_stood(as_of timestamptz) RETURNS store.walk_options IMMUTABLE
RETURN (true, '-infinity', false, true, as_of, true, false)::store.walk_options;

CREATE FUNCTION store.edge_changes_into(nodes uuid[], since timestamptz)
RETURNS store.edge_change_found[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    o store.walk_options := store.walk_options(true, NULL, false, false, NULL);
    pairs store.edge_change_found[];
    succeeded store.step[];
    earlier store.step[];
BEGIN
    o.every := true;
    pairs := ARRAY(
        SELECT (far, near, (array_agg(job ORDER BY is_current DESC, last_seen DESC, job))[1], 'appeared', min(first_seen),
                max(last_seen), bool_or(is_current),
                min(first_seen) = min(min(first_seen)) OVER (PARTITION BY near))::store.edge_change_found
        FROM unnest(store.steps(nodes, o)) GROUP BY near, far);
    o.since := since;
    o.only_succeeded := true;
    succeeded := store.direct_steps(ARRAY(SELECT DISTINCT target FROM unnest(pairs) WHERE NOT is_current AND last_seen >= since), NULL, o);
    earlier := store.steps(ARRAY(SELECT DISTINCT target FROM unnest(pairs) WHERE NOT is_current AND first_seen <= since),
                           store.as_it_stood(since));
    RETURN ARRAY(
        SELECT p FROM unnest(pairs) p WHERE first_seen >= since
        UNION ALL
        SELECT (source, target, job, 'went', first_seen, last_seen, false, false)::store.edge_change_found FROM unnest(pairs) p
        WHERE NOT is_current AND CASE
            WHEN (target, source) IN (SELECT near, far FROM unnest(earlier || succeeded)) THEN true
            WHEN last_seen < since THEN false
            -- Did it come and go, or did only a failed run have it? This walk is too slow to take for every edge.
            ELSE source IN (SELECT far FROM unnest(store.steps(ARRAY[p.target], store.as_it_stood(p.last_seen)))) END);
END $$;
CALL store.expose('store.edge_changes_into');

-- Stands for the nodes that a version reads, or that its facets name as sources. Null if there are none.
CREATE FUNCTION store.sources_digest(version uuid) RETURNS numeric LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT sum(DISTINCT uuid_hash_extended(coalesce((SELECT node_id FROM store.visible_nodes WHERE dataset_id = id), id), 0))
            FROM (SELECT dataset_id FROM store.visible_job_version_datasets WHERE version_id = version AND NOT is_output
                  UNION
                  SELECT e.source_id FROM store.job_version_datasets d CROSS JOIN LATERAL (
                      SELECT source_id FROM store.visible_claimed_edges
                      WHERE history_id = ANY (d.claims) AND target_id = d.dataset_id OFFSET 0) e
                  WHERE d.version_id = version) AS source (id));
END $$;
CALL store.expose('store.sources_digest');

-- The nodes whose edges may have changed, the likeliest first. Only one that is `varied` can have gained an edge after
-- its first ones, or lost one: its job versions have different sources, or include a drop or a job event.
CREATE FUNCTION store.unsettled_nodes(since timestamptz)
RETURNS TABLE (node uuid, is_varied boolean, place bigint, versions_so_far bigint) STABLE
BEGIN ATOMIC
    WITH recent AS MATERIALIZED (
        SELECT DISTINCT coalesce((SELECT node_id FROM store.visible_nodes WHERE dataset_id = d.dataset_id), d.dataset_id) AS node
        FROM store.job_versions any_version  -- a limited reader's check would come before the filter
        CROSS JOIN LATERAL (SELECT id FROM store.visible_job_versions WHERE id = any_version.id OFFSET 0) v
        CROSS JOIN LATERAL (SELECT dataset_id FROM store.visible_job_version_datasets WHERE version_id = v.id AND is_output OFFSET 0) d
        WHERE any_version.last_seen >= since OR any_version.declared_at IS NOT NULL
    ), written AS MATERIALIZED (
        SELECT node, d.version_id, d.traits, v.*, count(*) OVER (PARTITION BY node) > 1 AS has_rivals
        FROM recent
        CROSS JOIN store.members(node) m
        CROSS JOIN LATERAL (SELECT version_id, traits FROM store.visible_job_version_datasets
                            WHERE dataset_id = m.id AND is_output OFFSET 0) d
        CROSS JOIN LATERAL (SELECT first_seen, last_seen, declared_at FROM store.visible_job_versions
                            WHERE id = d.version_id AND last_seen IS NOT NULL OFFSET 0) v
    ), digests AS MATERIALIZED (  -- in an object, since a join would be planned for ten rows
        SELECT jsonb_object_agg(version_id, store.sources_digest(version_id)) AS by_version
        FROM (SELECT DISTINCT version_id FROM written
              WHERE has_rivals OR first_seen >= since OR declared_at IS NOT NULL OR traits & 385 <> 0) AS each
    ), summed AS (
        SELECT node, count(*) AS versions, max(first_seen) AS newest,
               min(first_seen) FILTER (WHERE digest IS NOT NULL) >= since AS is_new,
               bool_or(declared_at IS NOT NULL) OR (max(last_seen) >= since AND (
                   min(digest) <> max(digest) OR bool_or(traits & 385 <> 0))) AS is_varied
        FROM (SELECT *, (TABLE digests) ->> version_id::text AS digest FROM written) AS each
        GROUP BY node HAVING count(digest) > 0
    )
    SELECT node, is_varied, row_number() OVER in_order, (sum(versions) OVER in_order)::bigint FROM summed
    WHERE (is_varied OR is_new) AND node NOT IN (SELECT node_id FROM store.temporary_nodes)
    WINDOW in_order AS (ORDER BY is_varied DESC, newest DESC, node);
END;

CREATE OR REPLACE FUNCTION lineage.edge_changes(since timestamptz, max_changes integer DEFAULT NULL)
RETURNS TABLE (change text, source_namespace text, source_name text, target_namespace text, target_name text,
               job_namespace text, job_name text, first_seen timestamptz, last_seen timestamptz, is_current boolean,
               is_first boolean)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off SET work_mem = '64MB' AS $$
#variable_conflict use_column
DECLARE
    changes store.edge_change_found[] := '{}';
    portion record;
    firsts bigint := 0;
BEGIN
    FOR portion IN
        SELECT array_agg(node) AS nodes, bool_or(is_varied) AS is_varied FROM store.unsettled_nodes(since)
        GROUP BY place / 100, versions_so_far / 1000  -- a job may have a version for each run
        ORDER BY min(place)
    LOOP
        EXIT WHEN cardinality(changes) - firsts >= max_changes OR (firsts >= max_changes AND NOT portion.is_varied);
        changes := changes || ARRAY(SELECT c FROM unnest(store.edge_changes_into(portion.nodes, since)) c
                                    WHERE NOT is_first OR (firsts >= max_changes) IS NOT TRUE);
        firsts := (SELECT count(*) FROM unnest(changes) WHERE is_first);
    END LOOP;
    RETURN QUERY
    SELECT c.change, s.namespace, s.name, t.namespace, t.name, j.namespace, j.name, c.first_seen, c.last_seen, c.is_current,
           c.is_first
    FROM (SELECT *, row_number() OVER (PARTITION BY is_first ORDER BY
                        CASE change WHEN 'went' THEN last_seen ELSE first_seen END DESC, change DESC, target, source) AS place
          FROM unnest(changes)) c
    CROSS JOIN LATERAL (SELECT namespace, name FROM store.visible_datasets WHERE id = c.source OFFSET 0) s
    CROSS JOIN LATERAL (SELECT namespace, name FROM store.visible_datasets WHERE id = c.target OFFSET 0) t
    LEFT JOIN store.job_named(c.job) j ON true
    WHERE (place > max_changes) IS NOT TRUE
    ORDER BY c.is_first, place;
END $$;
COMMENT ON FUNCTION lineage.edge_changes IS 'Each pair of canonical names whose edge `appeared` (was first seen) or `went` (stopped being current) since a time, with its latest job. Another job for the same pair is no change, and temporary datasets and tests are left out. `is_first` marks the first edges of a new target, which come last. `max_changes` limits those and the others separately, and then the targets with the newest job versions are looked at first.';
