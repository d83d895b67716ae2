-- The first of the wanted runs that hold about $3 bytes of text: the place of each, then the fields of RunRecord.
SELECT place, event_id::text, run_id::text, job_namespace, job_name, state, started_at, ended_at,
       extract(epoch FROM duration)::float8, nominal_start, nominal_end, parent_run_id::text, root_run_id::text,
       error_message, first_event_at, last_event_at, event_count, conflicts, integration, job_type,
       has_datasets, parent_ended
FROM (
    SELECT place, event_id, run.*,
           sum(octet_length(concat(job_namespace, job_name, error_message, integration, job_type)))
               OVER (ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
    -- The subqueries hide the arrays' length, or a full batch would look costly enough to compile with JIT.
    FROM unnest((SELECT $1::uuid[]), (SELECT $2::uuid[])) WITH ORDINALITY AS wanted (id, event_id, place)
    -- The limit keeps this a look-up for each run, however stale the statistics of a fast-growing table are.
    CROSS JOIN LATERAL (SELECT * FROM lineage.runs WHERE run_id = wanted.id LIMIT 1) AS run
) AS found
WHERE coalesce(bytes_before, 0) < $3
ORDER BY place
