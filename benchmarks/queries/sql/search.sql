SELECT * FROM lineage.search($1, 50)
