SELECT count(*) FROM lineage.events
