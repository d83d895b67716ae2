SELECT count(*) FROM lineage.incidents WHERE closed_at IS NULL AND kind IN ('failed', 'test_failed')
