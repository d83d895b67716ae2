SELECT * FROM lineage.summarise_jobs($1, $2)
