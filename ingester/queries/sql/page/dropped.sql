SELECT sent.place, d.dropped_at
FROM lineage.resolve_datasets($1, $2, 1) AS sent
CROSS JOIN LATERAL (SELECT dropped_at FROM lineage.datasets WHERE namespace = sent.namespace AND name = sent.name LIMIT 1) AS d
WHERE d.dropped_at <= coalesce($3::timestamptz, 'infinity')
