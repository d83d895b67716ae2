-- Leaves the times of the writes before the cutoff, $1, that each node's rhythm is learned from: the last $2 that are $3 apart.
WITH wanted AS MATERIALIZED (
    SELECT node_id, at FROM store.node_states s CROSS JOIN store.recent_writes(node_id, $2, $3::bigint * interval '1 microsecond')
    WHERE at < $1 AND (SELECT min(at) FROM store.writes WHERE node_id = s.node_id) < $1
), gone AS (
    DELETE FROM store.writes w WHERE run_id = store.nil_id() AND at < $1 AND NOT EXISTS (SELECT FROM wanted WHERE (node_id, at) = (w.node_id, w.at))
)
INSERT INTO store.writes SELECT node_id, at, store.nil_id() FROM wanted ON CONFLICT DO NOTHING
