SELECT id::text, event_count FROM store.runs WHERE id = ANY ((SELECT store.not_held($1::text[]::uuid[]))::uuid[])
