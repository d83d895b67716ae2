SELECT id FROM store.dead_letters WHERE received_at < $1 AND id >= $2 ORDER BY id LIMIT $3
