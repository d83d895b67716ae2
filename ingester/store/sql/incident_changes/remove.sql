DELETE FROM store.incident_changes WHERE id = ANY ($1)
