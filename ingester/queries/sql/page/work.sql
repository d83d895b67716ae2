-- A job's family comes from the trees of its latest runs, since runs have an index by parent and jobs have none.
WITH RECURSIVE below (run_id, namespace, name) AS (
    SELECT latest.run_id, $1::text, $2::text FROM lineage.list_runs(ARRAY[$1], ARRAY[$2], 3) AS latest
    UNION
    SELECT child.* FROM below CROSS JOIN LATERAL (
        SELECT run_id, job_namespace, job_name FROM lineage.runs WHERE parent_run_id = below.run_id LIMIT 10 * $3) AS child
), names AS (
    SELECT array_agg(namespace) AS namespaces, array_agg(name) AS names
    FROM (SELECT $1 AS namespace, $2 AS name UNION (SELECT namespace, name FROM below LIMIT 10 * $3)) AS each
), family AS MATERIALIZED (
    SELECT j.* FROM names, lineage.resolve_jobs(namespaces, names, $3) AS j
), sent AS (
    SELECT side.direction, e.*
    FROM unnest(ARRAY['input', 'output']) AS side (direction)
    CROSS JOIN LATERAL (
        SELECT DISTINCT own.* FROM family CROSS JOIN LATERAL (
            SELECT namespace, name FROM lineage.job_edges
            WHERE job_namespace = family.namespace AND job_name = family.name AND direction = side.direction
            ORDER BY last_seen DESC, namespace, name LIMIT $3) AS own
        ORDER BY 1, 2 LIMIT 3 * $3) AS e
)
SELECT 'job', canonical_namespace, canonical_name FROM family
UNION
SELECT direction, c.namespace, c.name FROM sent, lineage.canonical(sent.namespace, sent.name) AS c WHERE NOT c.is_temporary
ORDER BY 1, 3, 2
