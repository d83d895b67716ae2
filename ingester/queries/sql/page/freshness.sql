SELECT event_time, received_at FROM lineage.newest_event(now())
UNION ALL
(SELECT event_time, received_at FROM lineage.events WHERE event_time > now() ORDER BY event_time LIMIT 1)
LIMIT 1
