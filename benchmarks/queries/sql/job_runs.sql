SELECT * FROM lineage.job_runs($1, $2, 20)
