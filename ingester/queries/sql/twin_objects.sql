SELECT namespace, name, facet, body::text FROM lineage.dataset_facets WHERE facet = ANY ($1)
