SELECT datasets, ARRAY(SELECT name FROM lineage.list_datasets($1, $2, $3)) FROM lineage.namespaces WHERE namespace = $1
