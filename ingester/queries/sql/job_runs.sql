SELECT run_id FROM lineage.list_runs(ARRAY[$1::text], ARRAY[$2::text], $3) ORDER BY first_seen DESC, run_id DESC
