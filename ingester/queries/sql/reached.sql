-- The nodes on one side of a dataset or, if $4 is a field, of a column.
SELECT namespace, name, NULL AS field, depth FROM lineage.upstream($2, $3, $5, $6, $7, $8, $9) WHERE $1 AND $4::text IS NULL
UNION ALL
SELECT namespace, name, NULL, depth FROM lineage.downstream($2, $3, $5, $6, $7, $8, $9) WHERE NOT $1 AND $4 IS NULL
UNION ALL
SELECT namespace, name, field, depth FROM lineage.column_upstream($2, $3, $4, $5, $6, $7, $8, $9) WHERE $1 AND $4 IS NOT NULL
UNION ALL
SELECT namespace, name, field, depth FROM lineage.column_downstream($2, $3, $4, $5, $6, $7, $8, $9) WHERE NOT $1 AND $4 IS NOT NULL
