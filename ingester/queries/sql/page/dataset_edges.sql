SELECT start.place, source_namespace, source_name, target_namespace, target_name, job_namespace, job_name,
       depth, is_current, first_seen, last_seen, evidence
FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS start (namespace, name, place)
CROSS JOIN LATERAL (
    SELECT * FROM lineage.upstream_edges(namespace, name, $4, current => $5, as_of => $6, max_edges => $7) WHERE $3
    UNION ALL
    SELECT * FROM lineage.downstream_edges(namespace, name, $4, current => $5, as_of => $6, max_edges => $7) WHERE NOT $3
) AS edge
