SELECT field, type, description FROM lineage.dataset_fields WHERE namespace = $1 AND name = $2 ORDER BY position
