SELECT FROM lineage.jobs LIMIT 0
