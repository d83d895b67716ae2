-- As `next_runs`.
SELECT id::text, event_time::text FROM store.events e
WHERE event_time >= $2::text::timestamptz AND (event_time, id) > ($2::text::timestamptz, $3::text::uuid)
  AND event_time < $1 AND run_id IS NULL
  AND (SELECT event_count FROM store.archived WHERE id = e.id) IS DISTINCT FROM 0
ORDER BY e.event_time, e.id LIMIT $4
