SELECT * FROM lineage.job_datasets($1, $2)
