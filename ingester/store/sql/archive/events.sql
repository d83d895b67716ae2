-- In the order in which they lie, so that a pack is read once.
SELECT {columns}, e.pack_id, e.start, e.length
FROM store.events e JOIN lineage.events v ON v.event_id = e.id
WHERE e.{key} = ANY ($1::text[]::uuid[])
ORDER BY (e.event_time AT TIME ZONE 'UTC')::date, e.pack_id, e.start
