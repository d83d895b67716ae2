-- Takes ids, and beside each a job or nulls. Where jobs share the run, it is described by that job's events.
SELECT r.run_id, coalesce(p.job_namespace, r.job_namespace) AS job_namespace, coalesce(p.job_name, r.job_name) AS job_name, r.job_type,
       own.state, own.outcome, own.started_at, own.ended_at, own.first_event_at, own.last_event_at,
       -- An end from another clock may be dated before the start.
       CASE WHEN own.ended_at >= own.started_at THEN extract(epoch FROM own.ended_at - own.started_at)::float8 END AS seconds,
       own.error_message, r.parent_run_id, r.retried_by_run_id, own.failed_descendants, own.has_datasets
FROM unnest($1::uuid[], $2::text[], $3::text[]) WITH ORDINALITY AS wanted (id, namespace, name, place)
CROSS JOIN LATERAL (
    SELECT run_id, job_namespace, job_name, job_type, state, outcome, started_at, ended_at, first_event_at, last_event_at,
           error_message, parent_run_id, retried_by_run_id, failed_descendants, has_datasets, conflicts
    FROM lineage.runs WHERE run_id = wanted.id OFFSET 0) r
LEFT JOIN LATERAL (
    SELECT * FROM lineage.run_parts(ARRAY[wanted.id])
    WHERE 'job' = ANY (r.conflicts) AND (wanted.namespace, wanted.name) IN ((job_namespace, job_name), (canonical_namespace, canonical_name))
    ORDER BY outcome NOT IN ('FAIL', 'ABORT'), job_name LIMIT 1) p ON true
CROSS JOIN LATERAL (
    SELECT r.state, r.outcome, r.started_at, r.ended_at, r.first_event_at, r.last_event_at, r.error_message, r.failed_descendants, r.has_datasets
    WHERE p.run_id IS NULL
    UNION ALL  -- the runs below are those of the pipeline as a whole, which is the part with no datasets
    SELECT p.outcome, p.outcome, p.started_at, p.ended_at, p.started_at, p.last_event_at, p.error_message,
           CASE WHEN p.has_datasets THEN 0 ELSE r.failed_descendants END, p.has_datasets
    WHERE p.run_id IS NOT NULL) own
ORDER BY place
