DELETE FROM store.notices WHERE incident_id = ANY ($1)
