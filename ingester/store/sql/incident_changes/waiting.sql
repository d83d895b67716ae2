SELECT min(id), max(id), coalesce(extract(epoch FROM now() - (SELECT noticed_at FROM store.incident_changes ORDER BY id LIMIT 1)), 0)::float8
FROM store.incident_changes
