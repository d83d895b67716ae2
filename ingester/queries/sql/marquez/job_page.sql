SELECT namespace, name FROM lineage.list_jobs($1, $2, $3)
