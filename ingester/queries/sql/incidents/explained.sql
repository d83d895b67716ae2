SELECT incident_id FROM lineage.incidents WHERE closed_at IS NULL AND kind = 'failed' AND cause_incident_id = $1 ORDER BY opened_at, incident_id
