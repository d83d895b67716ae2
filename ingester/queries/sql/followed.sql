-- The edges on one side of some datasets or, if $11, of some columns.
WITH start (namespace, name, field) AS (
    SELECT * FROM unnest($2::text[], $3::text[], $4::text[])
), edge AS (
    SELECT depth, source_namespace, source_name, NULL AS source_field, target_namespace, target_name, NULL AS target_field,
           job_namespace, job_name, NULL AS type, NULL AS subtype, NULL::boolean AS masking, is_current, evidence,
           first_seen, last_seen
    FROM start CROSS JOIN LATERAL (
        SELECT * FROM lineage.upstream_edges(namespace, name, $5, $6, $7, $8, $9, $10) WHERE $1
        UNION ALL
        SELECT * FROM lineage.downstream_edges(namespace, name, $5, $6, $7, $8, $9, $10) WHERE NOT $1) e
    WHERE NOT $11
    UNION ALL
    SELECT depth, source_namespace, source_name, source_field, target_namespace, target_name, target_field,
           job_namespace, job_name, type, subtype, masking, is_current, NULL, first_seen, last_seen
    FROM start CROSS JOIN LATERAL (
        SELECT * FROM lineage.column_upstream_edges(namespace, name, field, $5, $6, $7, $8, $9, $10) WHERE $1
        UNION ALL
        SELECT * FROM lineage.column_downstream_edges(namespace, name, field, $5, $6, $7, $8, $9, $10) WHERE NOT $1) e
    WHERE $11
), application AS (
    SELECT jsonb_object_agg(jsonb_build_array(job_namespace, job_name)::text, (
               SELECT parent_name FROM lineage.jobs
               WHERE namespace = job_namespace AND name = job_name AND integration = 'SPARK' AND job_type <> 'APPLICATION'))
    FROM (SELECT DISTINCT job_namespace, job_name FROM edge) AS job
)
SELECT *, (TABLE application) ->> jsonb_build_array(job_namespace, job_name)::text AS application
FROM edge ORDER BY depth
