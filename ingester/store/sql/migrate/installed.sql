-- As JSON, since the table has fewer columns before version 16.
SELECT to_jsonb(m)::text FROM store.migrations m ORDER BY version DESC LIMIT 1
