-- name: roots
-- The trees with failures that these runs are known to be in, and whether each has more than $2.
SELECT id, (SELECT true FROM store.failed_runs WHERE root_id = tree.id OFFSET $2 LIMIT 1) IS TRUE
FROM (SELECT id FROM unnest($1::uuid[]) AS id WHERE (SELECT true FROM store.failed_runs WHERE root_id = id LIMIT 1)
      UNION
      SELECT root_id FROM store.failed_runs WHERE run_id = ANY ($1)) AS tree

-- name: branches
-- Of tree $2, those on which runs $1 may bear, and a failure in another that is a cause. A run may be a retry of a sibling with
-- any job that it names, and a test may have had any sibling skipped.
WITH changed AS MATERIALIZED (
    SELECT $2::uuid AS id
    UNION
    SELECT branch_id FROM store.failed_runs WHERE run_id = ANY ($1) AND (root_id = $2) IS TRUE
    UNION
    SELECT sibling.id
    FROM (SELECT DISTINCT unnest(CASE WHEN job_conflict THEN ARRAY(SELECT job_id FROM store.events WHERE run_id = r.id) ELSE ARRAY[job_id] END)
          FROM store.runs r WHERE id = ANY ($1) AND (parent_run_id = $2) IS TRUE) AS child (job_id)
    CROSS JOIN LATERAL (SELECT id FROM store.runs WHERE (parent_run_id, job_id) = ($2, child.job_id) OFFSET 0) AS sibling
    WHERE (SELECT true FROM store.failed_runs WHERE (root_id, branch_id) = ($2, sibling.id) LIMIT 1)
    UNION
    SELECT id FROM store.runs WHERE id = ANY ($1) AND (parent_run_id = $2) IS TRUE
    UNION
    SELECT branch_id FROM store.failed_runs WHERE root_id = $2 AND run_id = branch_id AND job_type = 'TEST'
)
SELECT ARRAY(SELECT id FROM changed) || branch_id, run_id FROM store.failed_runs
WHERE root_id = $2 AND is_cause AND outcome = 'FAIL' AND branch_id NOT IN (TABLE changed) LIMIT 1

-- name: failures
SELECT * FROM store.failed_runs WHERE branch_id = ANY ($1) AND root_id = $2

-- name: counts
SELECT * FROM store.failed_descendants WHERE branch_id = ANY ($1) AND root_id = $2

-- name: counted
SELECT root, (SELECT count(DISTINCT run_id) FROM store.failed_runs WHERE root_id = root AND is_counted) FROM unnest($1::uuid[]) AS root
