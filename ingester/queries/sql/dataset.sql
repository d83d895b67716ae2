-- Writes are shared by all names, and are those of time $3. Descriptions and owners are looked for under each.
WITH sent AS MATERIALIZED (SELECT * FROM lineage.resolve_datasets(ARRAY[$1::text], ARRAY[$2::text], NULL))
SELECT latest.canonical_namespace AS namespace, latest.canonical_name AS name,
       (SELECT d.description FROM sent CROSS JOIN LATERAL (
            SELECT description FROM lineage.datasets WHERE namespace = sent.namespace AND name = sent.name OFFSET 0) d
        WHERE d.description <> '' ORDER BY recency LIMIT 1) AS description,
       ARRAY(SELECT DISTINCT o.owner FROM sent CROSS JOIN LATERAL (
                 SELECT owner FROM lineage.dataset_owners WHERE namespace = sent.namespace AND name = sent.name OFFSET 0) o
             ORDER BY 1) AS owners,
       d.last_written_at, d.last_write_run_id,
       coalesce((SELECT min(job_name) FROM lineage.run_outputs  -- jobs may share the run
                 WHERE run_id = d.last_write_run_id AND (namespace, name) IN (SELECT namespace, name FROM sent)),
                (SELECT job_name FROM lineage.runs WHERE run_id = d.last_write_run_id)) AS last_write_job_name,
       d.dropped_at, d.version, d.row_count, d.row_count_at, d.row_count_of, d.has_writer,
       (SELECT count(*) FROM lineage.spellings($1, $2)) AS spelling_count,
       (SELECT expected_by FROM lineage.datasets WHERE namespace = latest.namespace AND name = latest.name AND $3 IS NULL) AS expected_by
FROM sent AS latest
CROSS JOIN lineage.dataset_states(ARRAY[$1::text], ARRAY[$2::text], $3) d
WHERE latest.recency = 1
