-- The worker's connections, and whether each last wrote a batch.
SELECT pid, query LIKE '%write_batch%' FROM pg_stat_activity
WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
