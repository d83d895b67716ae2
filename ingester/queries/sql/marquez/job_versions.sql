-- $3 picks one version. With $4, those whose latest run did not succeed come last.
SELECT sent.place, v.*, uses.by_version -> v.version_id::text
FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS sent (namespace, name, place)
CROSS JOIN LATERAL (
    SELECT jsonb_object_agg(version_id, named) AS by_version
    FROM (SELECT version_id, jsonb_agg(ARRAY[direction, namespace, name] ORDER BY namespace, name) AS named
          FROM lineage.job_version_datasets WHERE job_namespace = sent.namespace AND job_name = sent.name
          GROUP BY version_id) AS each) AS uses
CROSS JOIN LATERAL (
    SELECT version_id, first_seen, last_seen, latest_run_id FROM lineage.job_versions
    WHERE namespace = sent.namespace AND name = sent.name AND ($3::uuid IS NULL OR version_id = $3)
    ORDER BY ($4 AND (SELECT outcome <> 'COMPLETE' FROM lineage.runs WHERE run_id = latest_run_id)) IS TRUE,
             last_seen DESC, version_id
    LIMIT $5 OFFSET $6) v
