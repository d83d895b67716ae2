SELECT id::text, event_count FROM store.runs WHERE id = ANY ($1::text[]::uuid[]) ORDER BY runs.id FOR UPDATE
