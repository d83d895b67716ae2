SELECT id FROM store.facet_history WHERE last_seen < $1 AND id >= $2 ORDER BY id LIMIT $3
