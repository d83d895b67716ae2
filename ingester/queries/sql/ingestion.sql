SELECT now() AS asked_at, * FROM lineage.ingestion()
