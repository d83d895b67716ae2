SELECT string_agg(DISTINCT pid::text, ', ')
FROM pg_locks JOIN pg_class c ON c.oid = relation
WHERE granted AND pid <> pg_backend_pid() AND relnamespace = 'store'::regnamespace
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
