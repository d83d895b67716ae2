SELECT left(d.description, 1000)
FROM lineage.resolve_datasets(ARRAY[$1::text], ARRAY[$2::text], NULL) AS sent
CROSS JOIN LATERAL (SELECT description FROM lineage.datasets WHERE namespace = sent.namespace AND name = sent.name OFFSET 0) AS d
WHERE d.description <> '' ORDER BY recency LIMIT 1
