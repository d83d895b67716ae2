SELECT count(*) FILTER (WHERE event_time < $1), count(*) FILTER (WHERE event_time >= $1) FROM lineage.events
