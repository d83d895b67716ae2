SELECT count(*), (array_agg(run_id))[$4:$5] FROM lineage.list_runs(ARRAY[$1], ARRAY[$2], $3)
