SELECT (incident).id::text AS incident_id, id AS sequence,
       CASE WHEN is_withdrawn THEN 'withdrawn' WHEN store.is_retired(incident) THEN 'retired'
            WHEN (incident).closed_at IS NULL THEN 'open' ELSE 'closed' END AS state,
       (incident).kind, about.namespace, about.name, (incident).job_id IS NOT NULL AS is_about_job, (incident).run_id::text,
       store.incident_message(incident, '{}') AS message, (incident).opened_at, (incident).closed_at, noticed_at,
       store.incident_owners(incident, '{}') AS owners
FROM (SELECT * FROM store.incident_changes ORDER BY id LIMIT $1) AS change
LEFT JOIN store.incident_name(incident, '{}') AS about ON true ORDER BY id
