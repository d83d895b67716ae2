SELECT namespace, name FROM lineage.downstream_of_any($1, $2)
