SELECT {columns}, r.first_event_at FROM store.runs r JOIN lineage.{view} v ON v.run_id = r.id
WHERE r.id = ANY ($1::text[]::uuid[]) ORDER BY r.first_event_at, r.id
