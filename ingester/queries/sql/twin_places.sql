-- Where datasets that are named under no address say that they lie.
SELECT namespace, name, body ->> 'uri' FROM lineage.dataset_facets
WHERE facet = 'dataSource' AND strpos(namespace, ':') = 0 AND strpos(body ->> 'uri', '/') > 0
