SELECT DISTINCT run_id FROM store.run_evidence WHERE declared_at < $1 AND run_id >= $2 ORDER BY run_id LIMIT $3
