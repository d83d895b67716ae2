SELECT * FROM lineage.last_writes($1, $2)
