-- Of tables that every format has, by Postgres's estimates.
SELECT (SELECT greatest(reltuples, 0)::bigint FROM pg_class WHERE oid = 'store.runs'::regclass), pg_database_size(current_database())
