INSERT INTO store.archived SELECT * FROM unnest($1::text[]::uuid[], $2::bigint[])
ON CONFLICT (id) DO UPDATE SET event_count = excluded.event_count
