DELETE FROM store.deliveries WHERE target = $1 AND incident_id = ANY ($2)
