SELECT store.count_of_events() AS events, min(event_time) AS first_event_at, max(event_time) AS last_event_at FROM store.events
