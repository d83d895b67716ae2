-- The facets with test results in the events that end a run, wherever they were sent. Only payloads keep earlier results.
WITH ends AS MATERIALIZED (
    SELECT event_time, payload FROM lineage.events WHERE run_id = $1 AND event_type IN ('COMPLETE', 'FAIL', 'ABORT'))
SELECT body, namespace, name FROM (
    SELECT event_time, payload #> ARRAY['run', 'facets', $2], NULL, NULL FROM ends
    UNION ALL
    SELECT event_time, sent -> place -> $3, sent ->> 'namespace', sent ->> 'name'
    FROM ends, unnest('{$.inputs[*], $.outputs[*]}'::jsonpath[]) AS side, jsonb_path_query(payload, side) AS sent,
         unnest('{facets, inputFacets, outputFacets}'::text[]) AS place) AS each (event_time, body, namespace, name)
WHERE jsonb_typeof(body) = 'object' ORDER BY event_time
