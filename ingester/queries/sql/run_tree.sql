-- Of a tree with over $2 runs: the top, this run and those that failed, and then the nearest to the top.
SELECT run_id, depth, total
FROM (SELECT run_id, depth, ordinality, count(*) OVER () AS total FROM lineage.run_tree($1) WITH ORDINALITY
      ORDER BY ordinality > 1, run_id <> $1, state NOT IN ('FAIL', 'ABORT'), depth, ordinality LIMIT $2) AS kept
ORDER BY ordinality
