SELECT count(*) FROM (
    SELECT FROM lineage.events WHERE run_id IS NOT NULL AND event_time >= $1 AND event_time < $2 ORDER BY event_time LIMIT $3) AS counted
