-- Like the other searches here: the next $3 candidates, from id $2 on. A long run counts as many.
SELECT id
FROM (SELECT id, sum(event_count) OVER (ORDER BY id) - event_count AS before
      FROM (SELECT id, event_count FROM store.runs WHERE last_event_at < $1 AND id >= $2 ORDER BY id LIMIT $3) AS old
) AS counted
WHERE before < 4 * $3
ORDER BY id
