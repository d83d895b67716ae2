SELECT id FROM store.notes WHERE last_seen < $1 AND id >= $2 ORDER BY id LIMIT $3
