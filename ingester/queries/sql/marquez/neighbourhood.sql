SELECT * FROM lineage.neighbourhood($1, $2, $3, $4, $5)
