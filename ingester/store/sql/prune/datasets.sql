SELECT id FROM store.datasets WHERE (last_seen >= $1) IS NOT TRUE AND id >= $2 ORDER BY id LIMIT $3
