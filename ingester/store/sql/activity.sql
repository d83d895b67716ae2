-- What backend $1 is doing, unless it has been idle or waiting for its client for $2 seconds. A pooler makes
-- its ids up, so there any statement of ours that has run for that long will do.
SELECT CASE WHEN NOT is_busy THEN 'one of many'
            WHEN wait_event_type = 'Lock' THEN 'waiting for a lock of process ' || array_to_string(pg_blocking_pids(pid), ', ')
            ELSE coalesce('waiting for ' || wait_event, 'running') END
FROM pg_stat_activity, LATERAL (SELECT state = 'active' AND wait_event_type IS DISTINCT FROM 'Client', now() - make_interval(secs => $2)) AS own (is_busy, lately)
WHERE pid <> pg_backend_pid() AND datname = current_database() AND application_name = current_setting('application_name')
  AND (pid = $1 AND (is_busy OR state_change > lately)
       OR NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = $1) AND is_busy AND query_start < lately)
LIMIT 1
