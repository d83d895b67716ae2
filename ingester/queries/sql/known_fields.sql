-- A field may be known from a schema sent under any of the dataset's names, or only from an edge.
WITH names (namespace, name) AS MATERIALIZED (
    SELECT $1::text, $2::text
    UNION
    SELECT namespace, name FROM lineage.dataset_aliases WHERE alias_namespace = $1 AND alias_name = $2
    UNION
    SELECT alias_namespace, alias_name FROM lineage.dataset_aliases WHERE namespace = $1 AND name = $2
)
SELECT DISTINCT field COLLATE "C"
FROM names AS n
CROSS JOIN LATERAL (
    SELECT field FROM lineage.dataset_fields WHERE namespace = n.namespace AND name = n.name
    UNION ALL
    SELECT source_field FROM lineage.column_edges WHERE source_namespace = n.namespace AND source_name = n.name
    UNION ALL
    SELECT target_field FROM lineage.column_edges WHERE target_namespace = n.namespace AND target_name = n.name
    OFFSET 0
) AS known
WHERE field IS NOT NULL
ORDER BY 1
