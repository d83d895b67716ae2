-- Its own first, then the latest.
SELECT incident_id FROM lineage.incidents, LATERAL (SELECT NOT is_about_job AND (namespace, name) = ($1, $2)) AS it (is_own)
WHERE closed_at IS NULL AND (is_own OR incident_id IN (SELECT * FROM lineage.incidents_affecting($1, $2)))
ORDER BY is_own DESC, opened_at DESC, incident_id
