SELECT * FROM lineage.unknown_readers($1, $2, $3, $4, $5)
