-- Of a tree with over $2 runs: the top, this run, those that failed or sent no end, and then the nearest to the top.
SELECT run_id, depth, total
FROM (SELECT run_id, depth, ordinality, count(*) OVER () AS total FROM lineage.run_tree($1) WITH ORDINALITY
      -- A task that was killed has failed only by its DAG's word.
      ORDER BY ordinality > 1, run_id <> $1, state NOT IN ('FAIL', 'ABORT'), ended_at IS NOT NULL, depth, ordinality LIMIT $2) AS kept
ORDER BY ordinality
