-- How many events that are older than cutoff $1, with their runs, are not known to be in the archive.
SELECT (SELECT coalesce(sum(event_count), 0)::bigint FROM store.runs r
        WHERE first_event_at < $1 AND last_event_at < $1
          AND event_count IS DISTINCT FROM (SELECT event_count FROM store.archived WHERE id = r.id))
     + (SELECT count(*) FROM store.events e
        WHERE run_id IS NULL AND event_time < $1
          AND (SELECT event_count FROM store.archived WHERE id = e.id) IS DISTINCT FROM 0)
