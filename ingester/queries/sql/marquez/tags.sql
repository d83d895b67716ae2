SELECT DISTINCT key, value FROM lineage.tags
