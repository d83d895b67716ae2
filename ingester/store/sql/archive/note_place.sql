INSERT INTO store.archive (place, table_id, versions) VALUES ($1, $2, $3)
ON CONFLICT (is_only) DO UPDATE SET place = excluded.place, table_id = excluded.table_id, versions = excluded.versions
