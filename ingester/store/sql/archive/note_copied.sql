INSERT INTO store.archived SELECT encode(id, 'hex')::uuid, count FROM unnest($1::bytea[], $2::bigint[]) AS noted (id, count)
ON CONFLICT (id) DO UPDATE SET event_count = excluded.event_count
