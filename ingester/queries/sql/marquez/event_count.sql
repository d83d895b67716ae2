SELECT count(*) FROM lineage.list_run_events($1, $2, $3, 0, true)
