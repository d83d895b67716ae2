SELECT count(*) FROM lineage.incidents i WHERE closed_at IS NULL AND kind IN ('failed', 'test_failed') AND opened_at < $1
  AND i.run_id IN (SELECT run_id FROM lineage.failures($1)) IS NOT TRUE
