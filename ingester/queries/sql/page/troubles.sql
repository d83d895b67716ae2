-- What was skipped for a failed test did not itself fail.
WITH stale AS MATERIALIZED (
    SELECT s.namespace, s.name, s.depth = 0 AND f.failed_tests = '{}' AS has_failed, f.failed_at, f.run_id, f.job_name,
           left(f.message, 20000) AS message
    FROM lineage.failures($3, $4) AS f CROSS JOIN lineage.stale_after(f.run_id, $5) AS s
)
SELECT DISTINCT ON (place) place, CASE WHEN has_failed THEN 'failed' ELSE 'stale' END, failed_at, run_id, job_name, message
FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS shown (namespace, name, place)
JOIN stale USING (namespace, name)
ORDER BY place, has_failed DESC, failed_at DESC, run_id
