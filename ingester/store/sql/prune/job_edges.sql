SELECT job_id FROM store.job_edges WHERE last_seen < $1 AND job_id >= $2 ORDER BY job_id LIMIT $3
