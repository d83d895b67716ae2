SELECT s.place, CASE WHEN s.was_missed THEN 'failed' ELSE 'stale' END, s.failed_at, s.failed_run_id, r.job_name, r.message
FROM lineage.staleness($1, $2) AS s
LEFT JOIN LATERAL (SELECT job_name, left(error_message, 20000) AS message FROM lineage.runs WHERE run_id = s.failed_run_id LIMIT 1) AS r ON true
