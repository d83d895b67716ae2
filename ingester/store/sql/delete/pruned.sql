-- Which of these sort keys are those of pruned events, and the times of deleted events that could be taken for pruned ones.
SELECT store.horizon(),
       ARRAY(SELECT key FROM unnest($1::text[]) AS key
             WHERE store.is_left_over(key) AND NOT EXISTS (SELECT FROM store.deleted_events WHERE id = store.event_of(key))),
       ARRAY(SELECT DISTINCT event_time FROM store.deleted_events WHERE event_time < store.horizon())
