-- No index finds them, so they are looked for only if the projector has met one.
SELECT coalesce(producer, ''), count(*) FROM store.all_events
WHERE event_time > now() + interval '24 hours' AND EXISTS (SELECT FROM store.deferred) GROUP BY 1 ORDER BY 2 DESC, 1
