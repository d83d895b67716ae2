SELECT id FROM store.events WHERE run_id IS NULL AND event_time < $1 AND id >= $2 ORDER BY id LIMIT $3
