WITH effects AS MATERIALIZED (SELECT * FROM lineage.incident_effects(NULL, $1::text IS NOT NULL))
SELECT incident_id, i.opened_at AS at, e.datasets, i.acknowledged_at IS NOT NULL AS is_acknowledged
FROM lineage.incidents i JOIN effects e USING (incident_id)
WHERE i.closed_at IS NULL AND ($1 IS NULL OR lower($1) IN (SELECT lower(unnest(i.owners || e.owners))))
ORDER BY is_acknowledged, datasets DESC, at DESC, incident_id
