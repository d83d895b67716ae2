SELECT * FROM lineage.dataset_states($1, $2, $3)
