SELECT store.count_of_events() AS events, min(event_time) AS first_event_at, max(event_time) AS last_event_at,
       (SELECT coalesce(sum(greatest(event_count, 1)), 0)::bigint FROM store.archived) AS events_in_both
FROM store.events
