WITH gone AS (DELETE FROM store.incident_changes WHERE noticed_at < now() - make_interval(secs => $1) RETURNING id)
SELECT count(*) FROM gone
