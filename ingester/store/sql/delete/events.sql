-- These events, and those of these runs and jobs. Those of one run come together.
SELECT ARRAY(
    SELECT id FROM (SELECT id, run_id, job_id FROM store.events WHERE id = ANY ($1::uuid[] || ARRAY(SELECT store.events_of_jobs($3)))
                    UNION
                    SELECT id, run_id, job_id FROM store.events WHERE run_id = ANY ($2)) AS each
    ORDER BY min(job_id::text) OVER (PARTITION BY run_id), run_id, id)
