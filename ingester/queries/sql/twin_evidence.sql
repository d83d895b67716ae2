-- For the datasets ($1, $3) and ($2, $4). `same_columns` is null unless both have a schema.
WITH fields AS (
    SELECT (SELECT array_agg(lower(field) ORDER BY lower(field)) FROM lineage.dataset_fields
            WHERE namespace = $1 AND name = $3) AS one,
           (SELECT array_agg(lower(field) ORDER BY lower(field)) FROM lineage.dataset_fields
            WHERE namespace = $2 AND name = $4) AS other
)
SELECT one <@ other OR one @> other AS same_columns,
       EXISTS (SELECT namespace, name
               FROM (SELECT * FROM lineage.upstream($1, $3, 1) UNION ALL SELECT * FROM lineage.downstream($1, $3, 1)) AS near
               INTERSECT
               SELECT namespace, name FROM lineage.canonical($2, $4)) AS is_copy
FROM fields
