-- How many runs lose all their events, how many lose some, and how many that stay have one of the former as their parent.
WITH going AS (
    SELECT run_id, count(*) = (SELECT count(*) FROM store.events own WHERE own.run_id = e.run_id) AS loses_all
    FROM store.events e WHERE id = ANY ($1) AND run_id IS NOT NULL GROUP BY run_id)
SELECT count(*) FILTER (WHERE loses_all), count(*) FILTER (WHERE NOT loses_all),
       (SELECT count(*) FROM (SELECT id FROM store.runs WHERE parent_run_id = ANY (ARRAY(SELECT run_id FROM going WHERE loses_all))
                              EXCEPT SELECT run_id FROM going WHERE loses_all) AS children)
FROM going
