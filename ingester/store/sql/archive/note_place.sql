INSERT INTO store.archive (place, table_id) VALUES ($1, $2)
ON CONFLICT (is_only) DO UPDATE SET place = excluded.place, table_id = excluded.table_id
