SELECT canonical_namespace, canonical_name FROM lineage.datasets WHERE namespace = $1 AND name = $2
UNION
SELECT canonical_namespace, canonical_name
FROM lineage.dataset_aliases AS a JOIN lineage.datasets AS d USING (namespace, name)
WHERE a.alias_namespace = $1 AND a.alias_name = $2
  AND NOT EXISTS (SELECT FROM lineage.datasets WHERE namespace = $1 AND name = $2)
ORDER BY 2, 1
