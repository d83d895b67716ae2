-- In the order of the fields of RunRecord.
SELECT wanted.event_id::text, run_id::text, job_namespace, job_name, state, started_at, ended_at,
       extract(epoch FROM duration)::float8, nominal_start, nominal_end, parent_run_id::text, root_run_id::text,
       error_message, first_event_at, last_event_at, event_count, conflicts, integration, job_type,
       has_datasets, parent_ended
FROM unnest($1::uuid[], $2::uuid[]) AS wanted (id, event_id)
-- The limit keeps this a look-up for each run, however stale the statistics of a fast-growing table are.
CROSS JOIN LATERAL (SELECT * FROM lineage.runs WHERE run_id = wanted.id LIMIT 1) AS run
