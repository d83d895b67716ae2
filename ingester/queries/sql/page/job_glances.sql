SELECT sent.place, j.*
FROM lineage.resolve_jobs($1, $2, 1) AS sent
CROSS JOIN LATERAL (
    SELECT parent_namespace, parent_name,
           CASE WHEN job_type <> $3::text::jsonb ->> integration THEN parent_name END
    FROM lineage.jobs WHERE namespace = sent.namespace AND name = sent.name LIMIT 1) AS j
