(SELECT event_time, received_at FROM lineage.events WHERE event_time <= now() ORDER BY event_time DESC LIMIT 1)
UNION ALL
(SELECT event_time, received_at FROM lineage.events ORDER BY event_time LIMIT 1)
LIMIT 1
