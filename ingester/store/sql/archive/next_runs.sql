-- The next $4 runs to copy for cutoff $1, after time $2 and id $3. One that has ended since the cutoff is among them,
-- because what is concluded of it rests on the runs below it, which are about to go.
SELECT id::text, first_event_at::text FROM store.runs r
WHERE first_event_at >= $2::text::timestamptz AND (first_event_at, id) > ($2::text::timestamptz, $3::text::uuid)
  AND first_event_at < $1 AND (last_event_at < $1 OR ended_at IS NOT NULL)
  AND event_count IS DISTINCT FROM (SELECT event_count FROM store.archived WHERE id = r.id)
ORDER BY r.first_event_at, r.id LIMIT $4
