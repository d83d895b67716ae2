SELECT facet, left(text, $3) AS text, length(text) > $3 AS is_cut
FROM (SELECT facet, jsonb_pretty(body) AS text FROM lineage.run_facets WHERE run_id = $1 ORDER BY facet LIMIT $2) AS f
WHERE text IS NOT NULL
