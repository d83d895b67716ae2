SELECT target_namespace, target_name, target_field, depth, source_namespace, source_name, source_field, job_namespace, job_name,
       lower(concat_ws(', ', nullif(type, ''), nullif(subtype, ''), CASE WHEN masking THEN 'masked' END))
FROM lineage.column_downstream_edges($1, $2, $3, current => $4, as_of => $5, max_edges => $6)
