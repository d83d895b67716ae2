SELECT attname, format_type(atttypid, NULL), col_description(attrelid, attnum)
FROM pg_attribute WHERE attrelid = ('lineage.' || $1)::regclass AND attnum > 0 ORDER BY attnum
