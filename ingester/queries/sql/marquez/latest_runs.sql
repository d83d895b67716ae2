SELECT place, run_id FROM lineage.list_runs($1, $2, $3)
