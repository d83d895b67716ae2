SELECT * FROM lineage.upstream($1, $2, 10, current => $3)
