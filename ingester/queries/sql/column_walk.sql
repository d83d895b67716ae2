-- The functions give one way to each field. A further step from each finds the other ways, and the cycles.
WITH reached AS (
    SELECT * FROM lineage.column_upstream($2, $3, $7, $4, $5, $6) WHERE $1
    UNION ALL
    SELECT * FROM lineage.column_downstream($2, $3, $7, $4, $5, $6) WHERE NOT $1
)
SELECT * FROM reached WHERE depth = 1
UNION
SELECT far.namespace, far.name, far.field, near.depth + 1, near.namespace, near.name, near.field,
       far.job_namespace, far.job_name, far.type, far.subtype, far.masking
FROM reached AS near
CROSS JOIN LATERAL (
    SELECT * FROM lineage.column_upstream(near.namespace, near.name, near.field, 1, $5, $6) WHERE $1
    UNION ALL
    SELECT * FROM lineage.column_downstream(near.namespace, near.name, near.field, 1, $5, $6) WHERE NOT $1
) AS far
WHERE near.depth < $4 OR $4 IS NULL
