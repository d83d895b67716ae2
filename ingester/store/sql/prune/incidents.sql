-- The other kinds go with their runs.
WITH gone AS (DELETE FROM store.incidents WHERE kind IN ('late', 'stuck') AND closed_at < $1),
     unwritten AS (DELETE FROM store.writes w WHERE run_id = store.nil_id() AND NOT EXISTS (SELECT FROM store.node_states WHERE node_id = w.node_id)),
     unsent AS (DELETE FROM store.notices WHERE (SELECT until FROM store.leases WHERE name = 'notifications') < least($1, now() - interval '7 days'))
DELETE FROM store.incident_acks WHERE acknowledged_at < $1 AND NOT EXISTS (SELECT FROM store.incidents WHERE id = incident_id)
