-- How many runs lose all their events, how many lose some, and how many that stay have one of the former as their parent.
WITH going AS (
    SELECT run_id, count(*) = (SELECT count(*) FROM store.events own WHERE own.run_id = e.run_id) AS is_whole
    FROM store.events e WHERE id = ANY ($1) AND run_id IS NOT NULL GROUP BY run_id)
SELECT count(*) FILTER (WHERE is_whole), count(*) FILTER (WHERE NOT is_whole),
       (SELECT count(*) FROM (SELECT id FROM store.runs WHERE parent_run_id = ANY (ARRAY(SELECT run_id FROM going WHERE is_whole))
                              EXCEPT SELECT run_id FROM going WHERE is_whole) AS children)
FROM going
