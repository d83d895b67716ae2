SELECT * FROM lineage.dataset_writes($1, $2, $3)
