SELECT run_id FROM lineage.runs WHERE run_id = ANY($1::uuid[])
