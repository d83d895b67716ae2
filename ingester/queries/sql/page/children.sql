-- The latest run of each job that has run under one of these runs.
SELECT run_id
FROM (SELECT DISTINCT ON (job_namespace, job_name) child.*
      FROM unnest($1::uuid[]) AS parent (id)
      CROSS JOIN LATERAL (SELECT run_id, job_namespace, job_name, first_event_at FROM lineage.runs
                          WHERE parent_run_id = parent.id AND run_id <> parent.id OFFSET 0) AS child
      ORDER BY job_namespace, job_name, first_event_at DESC, run_id) AS latest
ORDER BY job_name, job_namespace LIMIT $2
