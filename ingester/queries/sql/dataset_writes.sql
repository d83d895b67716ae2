SELECT w.*, (SELECT last_event_at FROM lineage.runs WHERE run_id = w.run_id) AS last_event_at
FROM lineage.writes_until($1, $2, coalesce($4::timestamptz, 'infinity'), $3) w
