SELECT $1::text AS namespace, $2::text AS name, j.integration, j.job_type, j.description, j.parent_namespace, j.parent_name,
       ARRAY(SELECT DISTINCT owner FROM lineage.job_owners WHERE namespace = j.namespace AND name = j.name ORDER BY 1) AS owners
FROM lineage.resolve_jobs(ARRAY[$1::text], ARRAY[$2::text]) sent
CROSS JOIN LATERAL (SELECT * FROM lineage.jobs WHERE namespace = sent.namespace AND name = sent.name OFFSET 0) j
