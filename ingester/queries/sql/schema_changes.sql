SELECT c.*, (SELECT job_name FROM lineage.runs WHERE run_id = c.run_id) AS job_name
FROM lineage.schema_changes c WHERE namespace = $1 AND name = $2 AND changed_at <= coalesce($4::timestamptz, 'infinity')
ORDER BY changed_at DESC, field LIMIT $3
