SELECT EXISTS (SELECT FROM lineage.dataset_fields WHERE namespace = $1 AND name = $2 AND type <> '')
