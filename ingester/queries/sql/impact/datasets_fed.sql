SELECT target_namespace, target_name, NULL, depth, source_namespace, source_name, NULL, job_namespace, job_name, ''
FROM lineage.downstream_edges($1, $2, current => $3, as_of => $4, max_edges => $5)
