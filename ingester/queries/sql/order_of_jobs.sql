SELECT job.namespace, job.name, f.* FROM unnest($1::text[], $2::text[]) AS job (namespace, name) CROSS JOIN LATERAL (
    SELECT facet, body FROM lineage.job_facets WHERE namespace = job.namespace AND name = job.name AND facet = ANY ($3) OFFSET 0) f
