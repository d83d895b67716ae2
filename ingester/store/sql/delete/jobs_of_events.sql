-- How much these events are of each job, and how many events it has besides. A dataset event has no job.
WITH going AS (
    SELECT job_id, count(*) AS events, count(DISTINCT run_id) AS runs, min(event_time) AS first_at, max(event_time) AS last_at
    FROM store.events WHERE id = ANY ($1) GROUP BY job_id
), own AS (
    SELECT job_id, count(*) AS events FROM store.events
    WHERE id = ANY (ARRAY(SELECT store.events_of_jobs(ARRAY(SELECT job_id FROM going)))) GROUP BY job_id
)
SELECT j.namespace, j.name, going.events, runs, first_at, last_at, own.events - going.events
FROM going LEFT JOIN own USING (job_id) LEFT JOIN store.jobs j ON j.id = going.job_id
ORDER BY going.events DESC, j.namespace COLLATE "C", j.name COLLATE "C"
