-- These events, and those of these runs, in that order, and of these jobs. Those of one run come together.
SELECT ARRAY(
    SELECT id FROM (SELECT id, run_id, job_id, 0 FROM store.events WHERE id = ANY ($1::uuid[] || ARRAY(SELECT store.events_of_jobs($3)))
                    UNION ALL
                    SELECT id, run_id, job_id, place FROM unnest($2::uuid[]) WITH ORDINALITY AS asked (run_id, place)
                    JOIN store.events USING (run_id)) AS each (id, run_id, job_id, place)
    GROUP BY id, run_id, job_id ORDER BY min(place), min(job_id::text) OVER (PARTITION BY run_id), run_id, id)
