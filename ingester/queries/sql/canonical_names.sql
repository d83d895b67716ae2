SELECT DISTINCT c.namespace, c.name
FROM unnest($1::text[], $2::text[]) AS asked (namespace, name)
CROSS JOIN LATERAL lineage.canonical(asked.namespace, asked.name) AS c
ORDER BY 2, 1
