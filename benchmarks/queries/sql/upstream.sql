SELECT * FROM lineage.upstream($1, $2, 10)
