SELECT * FROM lineage.count_new($1, $2)
