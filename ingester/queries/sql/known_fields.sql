-- A field may be known from a schema sent under any of the dataset's names, or only from an edge.
-- Where letter case makes no difference, the schema's spelling stands for the others.
WITH names AS MATERIALIZED (SELECT namespace, name FROM lineage.spellings($1, $2))
SELECT field
FROM (SELECT DISTINCT ON (key) field
      FROM names AS n
      CROSS JOIN LATERAL (
          SELECT field, 1 AS place FROM lineage.dataset_fields WHERE namespace = n.namespace AND name = n.name
          UNION ALL
          SELECT source_field, 2 FROM lineage.column_edges WHERE source_namespace = n.namespace AND source_name = n.name
          UNION ALL
          SELECT target_field, 2 FROM lineage.column_edges WHERE target_namespace = n.namespace AND target_name = n.name
          OFFSET 0
      ) AS known
      CROSS JOIN LATERAL (
          SELECT CASE WHEN (SELECT bool_and(ignores_case) FROM lineage.canonical($1, $2)) THEN lower(field) ELSE field END
      ) AS folded (key)
      WHERE field IS NOT NULL
      ORDER BY key, place, field COLLATE "C") AS once
ORDER BY field COLLATE "C"
