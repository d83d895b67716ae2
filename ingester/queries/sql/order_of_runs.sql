SELECT run.namespace, run.name, f.* FROM unnest($1::text[], $2::text[], $4::uuid[]) AS run (namespace, name, id) CROSS JOIN LATERAL (
    SELECT facet, body FROM lineage.run_facets WHERE run_id = run.id AND facet = ANY ($3) OFFSET 0) f
