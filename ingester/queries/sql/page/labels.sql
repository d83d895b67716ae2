-- The owners and tags of some datasets and their columns, and of some jobs, under any of their names.
SELECT l.* FROM lineage.resolve_datasets($1, $2, NULL) AS sent CROSS JOIN LATERAL (
    SELECT 'owner', owner, NULL FROM lineage.dataset_owners WHERE namespace = sent.namespace AND name = sent.name
    UNION ALL
    SELECT 'tag', key, value FROM lineage.dataset_tags WHERE namespace = sent.namespace AND name = sent.name OFFSET 0) AS l
UNION
SELECT l.* FROM lineage.resolve_jobs($3, $4) AS sent CROSS JOIN LATERAL (
    SELECT 'owner', owner, NULL FROM lineage.job_owners WHERE namespace = sent.namespace AND name = sent.name
    UNION ALL
    SELECT 'tag', key, value FROM lineage.job_tags WHERE namespace = sent.namespace AND name = sent.name OFFSET 0) AS l
