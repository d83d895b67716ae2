SELECT c.*, (SELECT job_name FROM lineage.runs WHERE run_id = c.run_id) AS job_name FROM lineage.column_changes($1, $2) c
