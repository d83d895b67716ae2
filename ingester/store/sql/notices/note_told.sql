INSERT INTO store.deliveries SELECT incident_id, $1, to_timestamp($3) FROM store.notices WHERE incident_id = ANY ($2)
ON CONFLICT (incident_id, target) DO UPDATE SET told_at = excluded.told_at
