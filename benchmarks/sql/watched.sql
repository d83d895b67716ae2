SELECT (SELECT count(*) FROM store.expected_writes), (SELECT count(*) FROM store.incidents WHERE closed_at IS NULL)
