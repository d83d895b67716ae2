-- Null while a worker's backend lives: it may not have reported its own yet.
SELECT CASE WHEN NOT EXISTS (
    SELECT FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND pid <> pg_backend_pid()
) THEN deadlocks END
FROM pg_stat_database
WHERE datname = current_database()
