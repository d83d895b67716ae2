SELECT kind, namespace, name, field, description, rank FROM lineage.search($1, $2, $3)
