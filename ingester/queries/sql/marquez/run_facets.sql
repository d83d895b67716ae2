SELECT id AS key, (SELECT json_object_agg(facet, body) FROM lineage.run_facets WHERE run_id = id) AS body
FROM unnest($1::uuid[]) AS id
