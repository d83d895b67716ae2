SELECT * FROM lineage.stale_after_part($1, $2, $3, $4)
