-- The ids come first, so that no payload is put together for an event that is skipped.
-- A reader with limits sees no payload, and gets what the columns say.
SELECT 0 AS key,
       (SELECT coalesce(payload, jsonb_build_object(
                   'eventType', event_type, 'eventTime', event_time, 'run', jsonb_build_object('runId', run_id),
                   'job', jsonb_build_object('namespace', job_namespace, 'name', job_name), 'producer', producer))
        FROM lineage.events WHERE event_id = page.event_id) AS body
FROM ((SELECT event_id FROM lineage.events WHERE $5 AND run_id IS NOT NULL AND event_time >= $1 AND event_time < $2
       ORDER BY event_time, event_id LIMIT $3 OFFSET $4)
      UNION ALL
      (SELECT event_id FROM lineage.events WHERE NOT $5 AND run_id IS NOT NULL AND event_time >= $1 AND event_time < $2
       ORDER BY event_time DESC, event_id DESC LIMIT $3 OFFSET $4)) AS page
