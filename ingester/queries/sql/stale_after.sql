SELECT * FROM lineage.stale_after($1, $2)
