-- Looks only at the newest events, however few of them wrote anything.
WITH sent AS (
    SELECT o.namespace, o.name, max(e.event_time) AS written_at
    FROM lineage.list_run_events('-infinity', now(), 200) AS latest
    CROSS JOIN LATERAL (SELECT run_id, event_time, event_type FROM lineage.events
                        WHERE event_id = latest.event_id AND event_time = latest.event_time OFFSET 0) AS e
    CROSS JOIN LATERAL (
        SELECT namespace, name FROM lineage.run_outputs
        WHERE run_id = e.run_id AND e.event_type = 'COMPLETE'
          AND (SELECT job_type FROM lineage.runs WHERE run_id = e.run_id) IS DISTINCT FROM 'TEST'
        ORDER BY namespace, name LIMIT $1) AS o
    GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 3 * $1
)
SELECT c.namespace, c.name, max(d.last_written_at) AS written_at
FROM sent
CROSS JOIN lineage.canonical(sent.namespace, sent.name) AS c
CROSS JOIN LATERAL (
    SELECT last_written_at, dropped_at FROM lineage.datasets WHERE namespace = sent.namespace AND name = sent.name LIMIT 1) AS d
WHERE NOT c.is_temporary AND d.last_written_at IS NOT NULL AND d.dropped_at IS NULL
GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT $1
