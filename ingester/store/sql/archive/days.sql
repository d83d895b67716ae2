SELECT id::text, (event_time AT TIME ZONE 'UTC')::date FROM store.events WHERE id = ANY ($1::text[]::uuid[])
