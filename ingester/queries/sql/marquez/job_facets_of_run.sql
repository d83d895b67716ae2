-- A stream has any number of events. Its first and its last few say all that there is to say of its job.
WITH own AS MATERIALIZED (
    SELECT event_id, event_time FROM lineage.events WHERE run_id = $1
), ends AS (
    (SELECT * FROM own ORDER BY event_time, event_id LIMIT 5)
    UNION
    (SELECT * FROM own ORDER BY event_time DESC, event_id LIMIT 5)
)
SELECT 0 AS key, jsonb_object_agg(facet.key, facet.value ORDER BY ends.event_time, ends.event_id) AS body
FROM ends
CROSS JOIN LATERAL (SELECT payload #> '{job, facets}' AS facets FROM lineage.events
                    WHERE event_id = ends.event_id AND event_time = ends.event_time OFFSET 0) e
CROSS JOIN jsonb_each(CASE WHEN jsonb_typeof(e.facets) = 'object' THEN e.facets END) AS facet
