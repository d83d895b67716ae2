SELECT run_id, job_namespace, job_name, NULL AS job_type, outcome AS state, outcome, started_at, ended_at, started_at AS first_event_at,
       last_event_at, extract(epoch FROM ended_at - started_at)::float8 AS seconds, error_message, NULL::uuid AS parent_run_id,
       NULL::uuid AS retried_by_run_id, 0 AS failed_descendants, has_datasets
FROM lineage.run_parts(ARRAY[$1::uuid]) ORDER BY outcome NOT IN ('FAIL', 'ABORT'), job_name, job_namespace
