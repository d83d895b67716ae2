SELECT count(*), (array_agg(run_id))[$4:$5] FROM lineage.list_writes($1, $2, $3)
