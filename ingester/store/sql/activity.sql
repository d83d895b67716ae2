-- What backend $1 is doing, unless it is idle or waits for its client. A pooler makes its ids up, so there
-- any statement of ours that has run for $2 seconds will do.
SELECT CASE WHEN wait_event_type = 'Lock'
            THEN 'waiting for a lock of process ' || array_to_string(pg_blocking_pids(pid), ', ')
            ELSE coalesce('waiting for ' || wait_event, 'running') END
FROM pg_stat_activity
WHERE pid <> pg_backend_pid() AND state = 'active' AND wait_event_type IS DISTINCT FROM 'Client'
  AND datname = current_database() AND application_name = current_setting('application_name')
  AND (pid = $1 OR NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = $1)
                   AND query_start < now() - make_interval(secs => $2))
LIMIT 1
