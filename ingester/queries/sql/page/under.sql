SELECT name FROM lineage.datasets_under($1, $2, $3)
