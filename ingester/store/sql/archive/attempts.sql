SELECT r.id::text, has_one_attempt, uuid_send(e.job_id), (extract(epoch FROM event_time) * 1000000)::bigint, coalesce(event_type, 'OTHER')
FROM store.runs r JOIN store.events e ON e.run_id = r.id WHERE r.id = ANY ($1::text[]::uuid[])
