-- The job of each of these events, and when its run began and ended, or else its own time.
SELECT DISTINCT j.namespace, j.name, coalesce(r.first_event_at, e.event_time), coalesce(r.last_event_at, e.event_time)
FROM store.events e LEFT JOIN store.runs r ON r.id = e.run_id LEFT JOIN store.jobs j ON j.id = e.job_id
WHERE e.id = ANY ($1)
