SELECT s.place, CASE WHEN s.was_missed THEN 'failed' ELSE 'stale' END, s.failed_at, s.failed_run_id
FROM lineage.staleness($1, $2) AS s
