SELECT r.* FROM unnest($1::uuid[]) AS id CROSS JOIN LATERAL (
    SELECT run_id, job_namespace, job_name, outcome, first_event_at, last_event_at, started_at, ended_at,
           nominal_start, nominal_end
    FROM lineage.runs WHERE run_id = id OFFSET 0) r
