SELECT left(jsonb_pretty(payload), $2) FROM lineage.events WHERE event_id = $1
