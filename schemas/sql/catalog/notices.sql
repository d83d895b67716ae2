-- What is said of an incident in the stream and in notifications.

-- A late dataset's incident also closes, with no write, once none is awaited.
CREATE FUNCTION store.is_retired(i store.incidents) RETURNS boolean STABLE
RETURN i.kind = 'late' AND i.closed_at IS NOT NULL
   AND ((SELECT written_at FROM store.node_states WHERE node_id = i.node_id) >= i.closed_at) IS NOT TRUE;

-- The nearest of what it affects, in all and for each owner: `ingester.model.notices.Effect`.
CREATE FUNCTION store.effects_by_owner(incident uuid, most integer, OUT effect jsonb, OUT effects jsonb) LANGUAGE plpgsql STABLE AS $$
BEGIN
    WITH affected AS MATERIALIZED (SELECT * FROM lineage.affected_by(incident)),
    each AS (
        SELECT owner, jsonb_build_object('datasets', count(*), 'nearest', (array_agg(left(name, 1000) ORDER BY depth, name))[:most]) AS part
        FROM affected CROSS JOIN unnest(owners || NULL::text) AS owner GROUP BY owner)
    SELECT (SELECT part FROM each WHERE owner IS NULL), (SELECT jsonb_object_agg(owner, part) FROM each WHERE owner IS NOT NULL)
    INTO effect, effects;
END $$;
