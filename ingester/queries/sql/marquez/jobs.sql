SELECT r.place, r.canonical_namespace, r.canonical_name, r.namespace, r.name, r.first_seen, r.last_seen, j.*,
       (SELECT url FROM lineage.job_code_locations WHERE namespace = r.namespace AND name = r.name),
       (SELECT jsonb_agg(DISTINCT ARRAY[key, value]) FROM lineage.job_tags WHERE namespace = r.namespace AND name = r.name)
FROM lineage.resolve_jobs($1, $2) r
CROSS JOIN LATERAL (
    SELECT integration, job_type, processing_type, description, parent_namespace, parent_name
    FROM lineage.jobs WHERE namespace = r.namespace AND name = r.name OFFSET 0) j
ORDER BY r.place
