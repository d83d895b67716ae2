SELECT event_id, event_type, event_time, received_at, run_id, job_namespace, job_name, producer, warnings
FROM lineage.events WHERE event_id = $1
