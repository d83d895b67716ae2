SELECT kind, namespace, name, field, description, rank FROM lineage.search_words($1, $2, $3)
