SELECT DISTINCT NULL AS field, t.key, t.value
FROM lineage.resolve_jobs(ARRAY[$1::text], ARRAY[$2::text]) AS sent
CROSS JOIN LATERAL (SELECT * FROM lineage.job_tags WHERE namespace = sent.namespace AND name = sent.name OFFSET 0) AS t
ORDER BY 2, 3 LIMIT $3
