-- Those of every name of these datasets.
SELECT DISTINCT s.namespace
FROM unnest($1::text[], $2::text[]) AS asked (namespace, name)
CROSS JOIN LATERAL lineage.spellings(asked.namespace, asked.name) AS s
