SELECT id FROM store.job_versions
WHERE (last_seen IS NULL OR (declared_at IS NOT NULL AND first_seen < $1)) AND id >= $2 ORDER BY id LIMIT $3
