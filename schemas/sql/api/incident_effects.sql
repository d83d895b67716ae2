-- What open incidents affect. A failure affects what it leaves stale, and any other incident all that is downstream of
-- it. Both affect what is late because of them.

-- Where the harm begins, and whether it goes on downstream. What is only known to be late along with it has no depth.
CREATE FUNCTION store.harmed_first(i store.incidents, o store.walk_options) RETURNS TABLE (node uuid, depth integer, spreads boolean)
LANGUAGE plpgsql STABLE ROWS 3 AS $$
BEGIN
    IF i.closed_at IS NOT NULL OR (o.limits <> '{}' AND NOT EXISTS (SELECT FROM store.incident_name(i, o.limits))) THEN
        RETURN;
    ELSIF i.kind NOT IN ('failed', 'test_failed') THEN  -- the origins of a removed column are its readers
        RETURN QUERY SELECT origin, (i.kind = 'column_removed')::integer, true FROM unnest(i.origins) AS origin WHERE store.may_reach(origin, o);
    ELSIF store.may_see_run(i.run_id, o.limits) THEN
        RETURN QUERY SELECT m.node, 0, true FROM store.missed_nodes(i.run_id, o, i.job_id) m
                     UNION ALL
                     SELECT l.node, l.depth, false FROM store.lagging_nodes(i.run_id, o, i.job_id) l;
    END IF;
    RETURN QUERY SELECT node_id, NULL::integer, false FROM store.expected_writes WHERE incident_id = i.id;
END $$;

CREATE FUNCTION store.listed_nodes(nodes uuid[], o store.walk_options) RETURNS TABLE (node uuid) STABLE
BEGIN ATOMIC
    SELECT node FROM unnest(nodes) AS node
    WHERE node NOT IN (SELECT node_id FROM store.temporary_nodes) AND node NOT IN (SELECT id FROM store.hidden_nodes) AND store.may_reach(node, o);
END;

CREATE FUNCTION store.node_owners(node uuid, limits text[]) RETURNS text[] STABLE
RETURN store.owners(node, (SELECT written_by FROM store.node_states WHERE node_id = node), limits);

CREATE OR REPLACE FUNCTION lineage.affected_by(incident_id uuid, max_datasets integer DEFAULT NULL)
RETURNS TABLE (namespace text, name text, depth integer, owners text[]) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    o CONSTANT store.walk_options := store.walk_options(false, NULL, false, true, NULL, false);
BEGIN
    RETURN QUERY
    WITH first AS (
        SELECT h.* FROM store.incidents i CROSS JOIN store.harmed_first(i, o) h WHERE i.id = affected_by.incident_id
    ), harmed AS (
        SELECT node, min(depth) AS depth FROM (
            SELECT node, depth FROM first
            UNION ALL
            SELECT r.node, starts.depth + r.depth
            FROM (SELECT array_agg(node) AS nodes, depth FROM first WHERE spreads GROUP BY depth) AS starts
            CROSS JOIN store.reached(starts.nodes, NULL, max_datasets, o) r) AS each
        GROUP BY node
    )
    SELECT namespace, name, coalesce(depth, 1), store.node_owners(id, o.limits) FROM (
        SELECT d.*, h.depth
        FROM store.node_names(ARRAY(SELECT node FROM store.listed_nodes(ARRAY(SELECT node FROM harmed), o)), o.limits) d
        JOIN harmed h ON h.node = d.id
        ORDER BY h.depth, d.namespace COLLATE "C", d.name COLLATE "C" LIMIT max_datasets) AS nearest;
END $$;
COMMENT ON FUNCTION lineage.affected_by IS 'The `incident_datasets` of one incident, nearest first, and then those that are only late along with it.';

-- Incidents often lie above the same datasets. So one walk serves 256 of them, each of which is a bit that spreads.
CREATE OR REPLACE FUNCTION lineage.incident_effects(incident_ids uuid[] DEFAULT NULL, with_owners boolean DEFAULT false)
RETURNS TABLE (incident_id uuid, datasets bigint, owners text[]) LANGUAGE plpgsql STABLE SET work_mem = '64MB' AS $$
#variable_conflict use_column
DECLARE
    o CONSTANT store.walk_options := store.walk_options(false, NULL, false, true, NULL, false);
    asked CONSTANT uuid[] := ARRAY(
        SELECT id FROM store.incidents i WHERE closed_at IS NULL AND (incident_ids IS NULL OR id IN (SELECT unnest(incident_ids)))
          AND (o.limits = '{}' OR EXISTS (SELECT FROM store.incident_name(i, o.limits))) ORDER BY opened_at);
    ids uuid[];
    nodes uuid[]; masks bit(256)[];           -- that have been reached, and by which
    frontier uuid[]; fresh bit(256)[];        -- and those that have just been
    dead_ends uuid[]; kept bit(256)[];        -- harmed, without passing it on
BEGIN
    FOR start IN 1 .. cardinality(asked) BY 256 LOOP
        ids := asked[start : start + 255];
        SELECT array_agg(node) FILTER (WHERE spreads), array_agg(mask) FILTER (WHERE spreads),
               array_agg(node) FILTER (WHERE NOT spreads), array_agg(mask) FILTER (WHERE NOT spreads)
        INTO frontier, fresh, dead_ends, kept
        FROM unnest(ids) WITH ORDINALITY AS each (id, place) JOIN store.incidents i USING (id)
        CROSS JOIN store.harmed_first(i, o) CROSS JOIN set_bit(0::bit(256), place::integer - 1, 1) AS mask;
        nodes := '{}';
        masks := '{}';
        WHILE frontier IS NOT NULL LOOP
            nodes := nodes || frontier;
            masks := masks || fresh;
            SELECT array_agg(node), array_agg(mask) INTO frontier, fresh FROM (
                SELECT node, bit_or(mask) FILTER (WHERE is_new) & ~coalesce(bit_or(mask) FILTER (WHERE NOT is_new), 0::bit(256)) AS mask FROM (
                    SELECT f.node_id, sets.mask, true
                    FROM (SELECT s.set_id, bit_or(near.mask) AS mask FROM unnest(frontier, fresh) AS near (node, mask)
                          JOIN store.output_sources s ON s.source_node = near.node GROUP BY s.set_id) AS sets
                    JOIN store.followed_outputs(o) f ON f.source_set = sets.set_id WHERE store.may_reach(f.node_id, o)
                    UNION ALL
                    SELECT *, false FROM unnest(nodes, masks)) AS each (node, mask, is_new)
                GROUP BY node) AS gained
            WHERE mask <> 0::bit(256);
        END LOOP;
        nodes := nodes || dead_ends;
        masks := masks || kept;
        RETURN QUERY
        WITH harmed AS MATERIALIZED (
            SELECT node, bit_or(mask) AS mask FROM unnest(nodes, masks) AS each (node, mask)
            WHERE node IN (SELECT node FROM store.listed_nodes(nodes, o)) GROUP BY node
        ), counts AS (
            SELECT place, sum(size)::bigint AS size FROM (SELECT mask, count(*) AS size FROM harmed GROUP BY mask) AS alike
            JOIN generate_series(1, cardinality(ids)) AS place ON get_bit(mask, place - 1) = 1 GROUP BY place
        ), owned AS (
            SELECT place, array_agg(owner ORDER BY owner) AS names
            FROM (SELECT owner, bit_or(mask) AS mask FROM harmed, unnest(store.node_owners(node, o.limits)) AS owner WHERE with_owners GROUP BY owner) AS each
            JOIN generate_series(1, cardinality(ids)) AS place ON get_bit(mask, place - 1) = 1 GROUP BY place
        )
        SELECT id, coalesce(size, 0), CASE WHEN with_owners THEN coalesce(names, '{}') END
        FROM unnest(ids) WITH ORDINALITY AS each (id, place) LEFT JOIN counts USING (place) LEFT JOIN owned USING (place);
    END LOOP;
END $$;
COMMENT ON FUNCTION lineage.incident_effects IS 'For each open incident, or each of these that is open, how many `incident_datasets` it has. `owners` are all of theirs, and null unless asked for, since that takes longer.';

CREATE OR REPLACE FUNCTION lineage.incidents_affecting(namespace text, name text, with_own boolean DEFAULT false)
RETURNS TABLE (incident_id uuid) LANGUAGE plpgsql STABLE AS $$
DECLARE
    o CONSTANT store.walk_options := store.walk_options(true, NULL, false, true, NULL, false);
    own CONSTANT uuid[] := ARRAY(SELECT node FROM store.listed_nodes(ARRAY(SELECT id FROM store.node_named(namespace, name, o.limits) WHERE id IS NOT NULL), o));
BEGIN
    IF own = '{}' OR NOT EXISTS (SELECT FROM store.incidents WHERE closed_at IS NULL) THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH RECURSIVE above (node) AS (  -- temporary ones too, which a failed run may have missed
        SELECT own[1]
        UNION
        SELECT s.source_node FROM above JOIN store.followed_outputs(o) f ON f.node_id = above.node
        JOIN store.output_sources s ON s.set_id = f.source_set WHERE store.may_reach(s.source_node, o)
    ), suspects AS MATERIALIZED (  -- so that the cost does not grow with incidents elsewhere
        SELECT i FROM store.incidents i WHERE i.closed_at IS NULL AND (
            i.node_id = own[1] OR i.origins && ARRAY(TABLE above)
            OR i.id = (SELECT e.incident_id FROM store.expected_writes e WHERE e.node_id = own[1])
            OR i.run_id IN (SELECT m.run_id FROM store.missed_writes m WHERE m.node_id = ANY (ARRAY(TABLE above))
                            UNION ALL
                            SELECT root.run_id FROM store.stale_nodes n
                            JOIN store.stale_roots root ON (root.node_id, root.is_tested) = (n.root_id, n.is_tested) WHERE n.node_id = own[1]))
    )
    SELECT (s.i).id FROM suspects s, LATERAL (SELECT ((s.i).node_id = own[1]) IS TRUE) AS it (is_own)
    WHERE with_own AND is_own OR EXISTS (SELECT FROM store.harmed_first(s.i, o) h WHERE h.node = own[1] OR h.spreads AND h.node IN (TABLE above))
    ORDER BY is_own DESC, (s.i).opened_at DESC, (s.i).id;
END $$;
COMMENT ON FUNCTION lineage.incidents_affecting IS 'The open incidents that have this dataset, in any spelling, among their `incident_datasets`, and `with_own` all that are about it. Its own come first, and then the latest.';

CALL store.expose('lineage.affected_by', 'lineage.incident_effects', 'lineage.incidents_affecting');

CREATE OR REPLACE VIEW lineage.incident_datasets AS
SELECT i.id AS incident_id, d.* FROM store.incidents i CROSS JOIN lineage.affected_by(i.id) d WHERE i.closed_at IS NULL AND store.has_rights();

CALL store.describe('incident_datasets', 'What each open incident leaves stale or late. Ask for one `incident_id` at a time, since each is a walk; `incident_effects` counts for many at once.',
    'incident_id', 'The incident.',
    'namespace', 'The namespace that goes with `name`.',
    'name', 'The canonical name of the dataset.',
    'depth', '0 for what should have been written, or was written wrongly; 1 for what reads that, or is late along with it; and so on.',
    'owners', 'As in `stale_after`.');
