SELECT place AS key,
       (SELECT json_object_agg(facet, body) FROM lineage.job_facets
        WHERE namespace = sent.namespace AND name = sent.name) AS body
FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS sent (namespace, name, place)
