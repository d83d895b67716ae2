SELECT (SELECT left(sql, $3) FROM lineage.jobs WHERE namespace = sent.namespace AND name = sent.name) AS sql,
       (SELECT url FROM lineage.job_code_locations WHERE namespace = sent.namespace AND name = sent.name) AS url
FROM lineage.resolve_jobs(ARRAY[$1::text], ARRAY[$2::text]) AS sent
