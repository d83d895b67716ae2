SELECT {columns} FROM lineage.runs v WHERE run_id = ANY ($1::text[]::uuid[]) ORDER BY v.first_event_at, v.run_id
