SELECT failed_run_id, job_namespace, job_name FROM lineage.run_causes($1)
