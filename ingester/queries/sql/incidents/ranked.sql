-- The ids of the open ones, with $2 of the closed ones too, for owner $1 if there is one. Each row has the totals.
WITH effects AS MATERIALIZED (SELECT * FROM lineage.incident_effects(NULL, $1::text IS NOT NULL)), chosen AS (
    SELECT i.incident_id, i.opened_at, i.closed_at, i.acknowledged_at IS NOT NULL AND i.closed_at IS NULL AS is_acknowledged,
           coalesce(e.datasets, 0) AS datasets
    FROM (SELECT * FROM lineage.incidents WHERE closed_at IS NULL
          UNION ALL
          SELECT * FROM lineage.incidents WHERE closed_at IS NOT NULL AND $2) i
    LEFT JOIN effects e USING (incident_id)
    WHERE $1 IS NULL OR lower($1) IN (SELECT lower(unnest(i.owners || e.owners)))
)
SELECT count(*) AS total, count(*) FILTER (WHERE closed_at IS NULL) AS open, count(*) FILTER (WHERE is_acknowledged) AS acknowledged,
       ARRAY(SELECT (incident_id, datasets) FROM chosen
             ORDER BY closed_at DESC NULLS FIRST, is_acknowledged, datasets DESC, opened_at DESC, incident_id LIMIT $3 OFFSET $4) AS page
FROM chosen
