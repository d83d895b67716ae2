-- What has an owner or tag that holds $1. If $2 says which of the two, one that is $1: for a tag, its key or `key=value`.
WITH labels (of, namespace, name, field, label, key, value) AS (
    SELECT 'dataset', namespace, name, NULL, 'owner', owner, NULL FROM lineage.dataset_owners
    UNION ALL
    SELECT 'dataset', namespace, name, field, 'tag', key, value FROM lineage.dataset_tags
    UNION ALL
    SELECT 'job', namespace, name, NULL, 'owner', owner, NULL FROM lineage.job_owners
    UNION ALL
    SELECT 'job', namespace, name, NULL, 'tag', key, value FROM lineage.job_tags
), hits AS MATERIALIZED (
    SELECT *, CASE WHEN field IS NULL THEN of ELSE 'column' END AS kind FROM labels, concat_ws('=', key, nullif(value, '')) AS text
    WHERE label = coalesce($2, label) AND (of = 'job') = coalesce($3 = 'job', of = 'job')
      AND CASE WHEN $2 IS NULL THEN strpos(lower(text), lower($1)) > 0 ELSE lower($1) IN (lower(key), lower(text)) END
)
SELECT kind, c.namespace, c.name, field, string_agg(DISTINCT initcap(label) || ': ' || text, ', ') AS description
FROM hits CROSS JOIN LATERAL (
    SELECT canonical_namespace, canonical_name FROM lineage.datasets d WHERE of = 'dataset' AND d.namespace = hits.namespace AND d.name = hits.name
    UNION ALL
    SELECT canonical_namespace, canonical_name FROM lineage.jobs j WHERE of = 'job' AND j.namespace = hits.namespace AND j.name = hits.name
    OFFSET 0) AS c (namespace, name)
WHERE kind = coalesce($3, kind)
GROUP BY 1, 2, 3, 4
ORDER BY NOT bool_or(lower($1) IN (lower(key), lower(text))), array_position('{dataset, job, column}', kind), c.name COLLATE "C", 2, 4
LIMIT $4
