SELECT * FROM lineage.failures($1, $2)
