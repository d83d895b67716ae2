-- What only the clock concluded, or a prune left, of runs and datasets that have gone.
WITH unwritten AS (DELETE FROM store.writes w WHERE run_id = store.nil_id() AND NOT EXISTS (SELECT FROM store.node_states WHERE node_id = w.node_id))
DELETE FROM store.incidents i
WHERE closed_at IS NOT NULL AND (kind = 'late' AND NOT EXISTS (SELECT FROM store.writes WHERE node_id = i.node_id)
                                 OR kind = 'stuck' AND NOT EXISTS (SELECT FROM store.runs WHERE id = i.run_id));

-- The stream still hears of each change, but not in words that may have come from those events.
UPDATE store.incident_changes c SET incident.summary = 'Its message was deleted', incident.detail = NULL
WHERE NOT EXISTS (SELECT FROM store.incidents i WHERE i.id = (c.incident).id
                  AND (i.summary, i.detail) IS NOT DISTINCT FROM ((c.incident).summary, (c.incident).detail))
