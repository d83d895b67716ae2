SELECT * FROM lineage.summarise_datasets($1, $2)
