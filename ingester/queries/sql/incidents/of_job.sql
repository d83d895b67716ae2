SELECT incident_id FROM lineage.incidents
WHERE closed_at IS NULL AND incident_id IN (SELECT * FROM lineage.job_incidents($1, $2)) ORDER BY opened_at DESC, incident_id
