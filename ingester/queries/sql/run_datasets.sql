-- At most $2 inputs, and as many outputs.
SELECT direction, namespace, name, total
FROM (SELECT *, count(*) OVER () AS total, row_number() OVER (PARTITION BY direction ORDER BY ordinality) AS place
      FROM lineage.run_datasets($1) WITH ORDINALITY) AS each
WHERE place <= $2 ORDER BY ordinality
