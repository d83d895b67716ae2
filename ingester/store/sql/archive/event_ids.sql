SELECT run_id::text, array_agg(id::text) FROM store.events WHERE run_id = ANY ($1::text[]::uuid[]) GROUP BY run_id
