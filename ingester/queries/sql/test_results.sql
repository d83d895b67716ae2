-- One test may have reported under several names of the dataset. One with no name of its own is its job's.
SELECT * FROM (
    SELECT DISTINCT ON (test, t.field, CASE WHEN test = assertion THEN job_name END)
           test, t.field, success, severity, expected, actual, event_time, run_id, job_name,
           test IS NOT DISTINCT FROM assertion AS is_unnamed
    FROM lineage.resolve_datasets(ARRAY[$1::text], ARRAY[$2::text], NULL) sent
    CROSS JOIN LATERAL (
        SELECT * FROM lineage.quality_assertions WHERE namespace = sent.namespace AND name = sent.name OFFSET 0) t
    ORDER BY test, t.field, CASE WHEN test = assertion THEN job_name END, event_time DESC, success) AS latest
WHERE event_time <= coalesce($4::timestamptz, 'infinity')
ORDER BY success, test, field LIMIT $3
