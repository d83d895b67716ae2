SELECT i.incident_id, kind, namespace, name, is_about_job, run_id, message, opened_at, closed_at, acknowledged_at, owners, cause_incident_id
FROM unnest($1::uuid[]) WITH ORDINALITY AS asked (id, place)
CROSS JOIN LATERAL (SELECT * FROM lineage.incidents WHERE incident_id = asked.id OFFSET 0) i ORDER BY place
