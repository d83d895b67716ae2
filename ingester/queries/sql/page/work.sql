-- Every job, and on each side the $3 datasets that were last used. With $4, only those that it has today.
SELECT kind, namespace, name, total
FROM (SELECT *, count(*) OVER (PARTITION BY kind) AS total,
             row_number() OVER (PARTITION BY kind ORDER BY last_seen DESC, name, namespace) AS place
      FROM lineage.job_work($1, $2)
      WHERE kind = 'job' OR NOT $4 OR (kind, namespace, name) IN (SELECT * FROM lineage.job_datasets($1, $2))) AS each
WHERE kind = 'job' OR (place > $3) IS NOT TRUE ORDER BY name, namespace
