SELECT 'dataset' AS kind, namespace, name, canonical_namespace, canonical_name FROM lineage.datasets
UNION ALL
SELECT 'job', namespace, name, canonical_namespace, canonical_name FROM lineage.jobs
ORDER BY 1, 2, 3
