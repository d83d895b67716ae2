-- The next $3 candidates that began at or after $2, and when each began. A long run counts as many.
SELECT id, first_event_at::text
FROM (SELECT *, sum(event_count) OVER (ORDER BY first_event_at ROWS UNBOUNDED PRECEDING) - event_count AS before
      FROM (SELECT id, first_event_at, event_count FROM store.runs
            WHERE first_event_at >= $2::text::timestamptz AND first_event_at < $1 AND last_event_at < $1
              AND (SELECT true FROM store.spared WHERE id = runs.id) IS NULL
            ORDER BY first_event_at LIMIT $3) AS old
) AS counted
WHERE before < 4 * $3
ORDER BY counted.first_event_at
