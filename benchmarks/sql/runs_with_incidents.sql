SELECT run_id FROM store.incidents WHERE closed_at IS NULL AND run_id = ANY ($1)
