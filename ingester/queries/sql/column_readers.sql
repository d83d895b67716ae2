SELECT DISTINCT ON (depth, target_namespace, target_name, target_field)
       target_namespace AS namespace, target_name AS name, target_field AS field, depth, job_namespace, job_name
FROM lineage.column_downstream_edges($1, $2, $3, current => true, max_edges => 10 * $4)
ORDER BY depth, target_namespace, target_name, target_field, last_seen DESC, job_name LIMIT $4
