SELECT coalesce(sum(jobs), 0)::bigint FROM lineage.namespaces WHERE $1::text IS NULL OR namespace = $1
