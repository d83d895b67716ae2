-- $3 picks one version.
SELECT version_id, first_seen, last_seen, latest_run_id, (
    SELECT jsonb_object_agg(version_id, named)
    FROM (SELECT version_id,
                 jsonb_agg(ARRAY[direction, namespace, name] ORDER BY namespace COLLATE "C", name COLLATE "C") AS named
          FROM lineage.job_version_datasets WHERE job_namespace = $1 AND job_name = $2 GROUP BY version_id) AS each
) -> version_id::text
FROM lineage.job_versions WHERE namespace = $1 AND name = $2 AND ($3::uuid IS NULL OR version_id = $3)
ORDER BY last_seen DESC, version_id LIMIT $4 OFFSET $5
