SELECT event_id, event_type, event_time, received_at, run_id, job_namespace, job_name, producer, warnings
FROM (SELECT event_id, event_type, event_time, received_at, run_id, job_namespace, job_name, producer, warnings
      FROM lineage.events WHERE run_id = $1 OFFSET 0) AS own  -- or the index by time might be walked
ORDER BY event_time DESC, array_position('{START, RUNNING, COMPLETE, ABORT, FAIL}', event_type) DESC NULLS LAST, event_id DESC LIMIT $2
