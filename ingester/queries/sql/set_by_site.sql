-- All names of a dataset, or jobs of a canonical name, have the same.
SELECT to_json(a)::text
FROM (SELECT namespace, name FROM lineage.resolve_datasets(ARRAY[$2::text], ARRAY[$3::text], 1) WHERE $1 = 'dataset'
      UNION ALL
      SELECT namespace, name FROM lineage.resolve_jobs(ARRAY[$2::text], ARRAY[$3::text]) WHERE $1 = 'job') AS sent
CROSS JOIN LATERAL (SELECT * FROM lineage.annotated WHERE kind = $1 AND namespace = sent.namespace AND name = sent.name OFFSET 0) a
