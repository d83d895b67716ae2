-- The latest of the events that `lineage.failures` leaves out.
SELECT event_time FROM lineage.events WHERE event_type IN ('FAIL', 'ABORT') AND event_time >= $1
ORDER BY event_time DESC OFFSET 5000 LIMIT 1
