WITH listed AS MATERIALIZED (
    SELECT array_agg(namespace) AS namespaces, array_agg(name) AS names FROM lineage.list_jobs($1, $2, 0, $3)
)
SELECT job.namespace, job.name, (SELECT outcome FROM lineage.runs WHERE run_id = latest.run_id)
FROM (SELECT each.* FROM listed, unnest(namespaces, names) WITH ORDINALITY AS each (namespace, name, place)) AS job
FULL JOIN (SELECT r.* FROM listed, lineage.list_runs(namespaces, names, 1) r) AS latest USING (place)  -- never a nested loop
ORDER BY place
