-- The dataset whose lineage is most worth showing: one with neighbours on both sides, if there is one.
WITH edges AS (
    SELECT DISTINCT source_namespace, source_name, target_namespace, target_name
    FROM lineage.dataset_edges
    WHERE job_type IS DISTINCT FROM 'TEST' AND (source_namespace, source_name) <> (target_namespace, target_name)
)
SELECT side.namespace, side.name
FROM edges
CROSS JOIN LATERAL (VALUES (source_namespace, source_name, false), (target_namespace, target_name, true))
     AS side (namespace, name, is_target)
GROUP BY 1, 2
ORDER BY count(DISTINCT is_target) DESC, count(*) DESC, 1, 2
LIMIT 1
