SELECT event_time FROM lineage.events ORDER BY event_time DESC LIMIT 1
