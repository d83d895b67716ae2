SELECT source_namespace, source_name, target_namespace, target_name, job_namespace, job_name, depth
FROM (SELECT * FROM lineage.upstream_edges($2, $3, $4, $5, $6) WHERE $1
      UNION ALL
      SELECT * FROM lineage.downstream_edges($2, $3, $4, $5, $6) WHERE NOT $1) AS edge
