SELECT r.*, about.description,
       (SELECT jsonb_agg(ARRAY[field, type, description] ORDER BY position) FROM lineage.dataset_fields
        WHERE namespace = r.namespaces[1] AND name = r.names[1]) AS fields,
       (SELECT jsonb_agg(DISTINCT ARRAY[t.field, t.key, t.value])
        FROM unnest(r.namespaces, r.names) AS sent (namespace, name) CROSS JOIN LATERAL (
            SELECT field, key, value FROM lineage.dataset_tags
            WHERE namespace = sent.namespace AND name = sent.name OFFSET 0) t) AS tags,
       (SELECT c.change FROM unnest(r.namespaces, r.names) AS sent (namespace, name) CROSS JOIN LATERAL (
            SELECT change, last_seen FROM lineage.lifecycle_changes
            WHERE namespace = sent.namespace AND name = sent.name OFFSET 0) c
        ORDER BY c.last_seen DESC, c.change LIMIT 1) AS lifecycle
FROM (SELECT place, canonical_namespace, canonical_name, first_seen, last_seen,
             array_agg(namespace ORDER BY recency) AS namespaces, array_agg(name ORDER BY recency) AS names
      FROM lineage.resolve_datasets($1, $2) GROUP BY 1, 2, 3, 4, 5) r
LEFT JOIN LATERAL (
    SELECT d.description FROM unnest(r.namespaces, r.names) AS sent (namespace, name) CROSS JOIN LATERAL (
        SELECT description FROM lineage.datasets WHERE namespace = sent.namespace AND name = sent.name OFFSET 0) d
    WHERE d.description IS NOT NULL LIMIT 1) AS about ON true
ORDER BY r.place
