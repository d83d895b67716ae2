-- name: retested
-- The runs that have come to have a failing test as its latest result, or ceased to.
WITH was AS (SELECT run_id FROM store.failed_runs WHERE has_failing_test),
     now AS (SELECT run_id FROM store.failing_tests)
(TABLE was EXCEPT TABLE now) UNION ALL (TABLE now EXCEPT TABLE was)

-- name: waiting
-- Takes canonical jobs with other successes, nodes with other writes and nodes with other passed tests, each with the span of the change.
SELECT f.run_id, job.since FROM unnest($1::uuid[], $2::timestamptz[], $3::timestamptz[]) AS job (id, since, until)
JOIN store.failed_runs f ON f.job_node = job.id AND f.has_failed AND coalesce(f.succeeded_at, 'infinity') >= job.since
WHERE f.failed_at <= job.until OR f.succeeded_at IS NULL
UNION
SELECT m.run_id, node.since FROM unnest($4::uuid[], $5::timestamptz[], $6::timestamptz[]) AS node (id, since, until)
JOIN store.missed_writes m ON m.node_id = node.id AND NOT m.is_tested AND m.waits_until >= node.since AND m.since <= node.until
UNION
SELECT m.run_id, node.since FROM unnest($7::uuid[], $8::timestamptz[], $9::timestamptz[]) AS node (id, since, until)
JOIN store.missed_writes m ON m.node_id = node.id AND m.is_tested AND m.waits_until >= node.since AND m.waits_until < 'infinity' AND m.since <= node.until
UNION
SELECT run_id, '-infinity' FROM store.failed_runs WHERE succeeded_by = ANY ($10)

-- name: waiting_for_tests
-- Takes nodes, tests that they have passed, and since when. Gives the standing failures for which that may be the test's first pass.
SELECT m.run_id, passed.since FROM (
    SELECT * FROM unnest($1::uuid[], $2::bigint[], $3::timestamptz[]) AS passed (node, test, since)
    WHERE (SELECT true FROM store.missed_writes WHERE node_id = node AND is_tested AND waits_until = 'infinity' LIMIT 1) OFFSET 0) AS passed
CROSS JOIN LATERAL (
    SELECT coalesce(max(last.first_seen), '-infinity') FROM store.members(node) m CROSS JOIN LATERAL (
        SELECT first_seen FROM store.passed_tests(m.id, test) WHERE read_at < since ORDER BY read_at DESC LIMIT 1) AS last) AS earlier (at)
CROSS JOIN LATERAL (SELECT * FROM store.missed_writes m WHERE node_id = node AND is_tested AND m.since > earlier.at OFFSET 0) m
WHERE m.waits_until = 'infinity' AND test = ANY (m.failed_tests)

-- name: forget_jobs
-- Those whose last success may be another now, since these runs or the successes of the jobs $2 have changed.
DELETE FROM store.failing_jobs WHERE job_node = ANY ($2 || ARRAY(SELECT job_node FROM store.failing_jobs WHERE run_id = ANY ($1)))
RETURNING job_node

-- name: note_jobs
WITH job AS MATERIALIZED (
    SELECT node, (SELECT job_id FROM store.failed_runs WHERE job_node = node AND has_failed AND coalesce(succeeded_at, 'infinity') = 'infinity' LIMIT 1) AS id
    FROM unnest($1::uuid[]) AS node
), recovered AS (DELETE FROM store.failing_jobs WHERE job_node = ANY (ARRAY(SELECT node FROM job WHERE id IS NULL)))
INSERT INTO store.failing_jobs SELECT node, coalesce(last.first_seen, '-infinity'), last.id
FROM (SELECT job.* FROM job CROSS JOIN store.successes_until(id) AS known
      WHERE id IS NOT NULL AND known.node = job.node AND until = 'infinity' OFFSET 0) AS job
LEFT JOIN LATERAL (SELECT * FROM store.last_successes(job.id, 1) ORDER BY id LIMIT 1) AS last ON true

-- name: failing
-- A run may itself pass a test that it failed before. Then the latest result tells.
SELECT id, has_failing_test
FROM store.judged_runs, LATERAL (SELECT (id IN (TABLE store.failing_tests)) IS TRUE) AS tested (has_failing_test)
WHERE id = ANY ($1) AND outcome IS NOT NULL AND (outcome IN ('FAIL', 'ABORT') AND NOT is_stopped OR has_failing_test OR (
    SELECT true FROM store.run_datasets
    WHERE run_id = id AND failed_tests IS NOT NULL AND first_seen <= $2 AND (failed_tests <@ passed_tests) IS NOT TRUE LIMIT 1))

-- name: parts
-- Each with whether it has datasets, and whether it failed a test.
SELECT (SELECT true FROM store.job_version_runs r WHERE (r.run_id, r.job_id) = (p.id, p.job_id)),
       (SELECT true FROM store.run_datasets u WHERE (u.run_id, u.job_id) = (p.id, p.job_id) AND failed_tests IS NOT NULL LIMIT 1), *
FROM store.run_parts p WHERE id = ANY ($1)

-- name: with_ancestors
WITH RECURSIVE chain AS (
    SELECT * FROM store.judged_runs WHERE id = ANY ($1) AND outcome IS NOT NULL
    UNION
    SELECT r.* FROM chain CROSS JOIN LATERAL (
        SELECT * FROM store.judged_runs WHERE id = chain.parent_id AND outcome IS NOT NULL LIMIT 1) r
)
TABLE chain

-- name: reports
-- Of each run, or of only one job's part of it.
SELECT asked.id, asked.job_id, store.error_message(asked.id, asked.job_id),
       ARRAY(SELECT DISTINCT unnest(failed_tests) FROM store.events e
             WHERE run_id = asked.id AND event_time <= $4 AND (e.job_id = asked.job_id OR NOT is_part)),
       ARRAY(SELECT DISTINCT node_id FROM store.run_nodes n WHERE run_id = asked.id AND NOT is_output AND (n.job_id = asked.job_id OR NOT is_part)),
       ARRAY(SELECT DISTINCT node_id FROM store.run_nodes n WHERE run_id = asked.id AND is_output AND (n.job_id = asked.job_id OR NOT is_part))
FROM unnest($1::uuid[], $2::uuid[], $3::boolean[]) AS asked (id, job_id, is_part)

-- name: tries
-- Ties come apart, as in `retries`.
SELECT work.ids, last.first_seen, last.id, only_completed
FROM (SELECT parent_run_id, job_id, map_index, store.outputs_of(id, job_id) AS outputs, array_agg(id) AS ids, min(first_event_at) AS since
      FROM store.runs WHERE id = ANY ($1) GROUP BY 1, 2, 3, 4) AS work
CROSS JOIN unnest('{false, true}'::boolean[]) AS only_completed
CROSS JOIN LATERAL (
    SELECT * FROM (
        SELECT first_seen, id FROM store.judged_runs r
        WHERE (parent_id, job_id, map_index) = (work.parent_run_id, work.job_id, work.map_index) AND first_seen >= work.since
          AND CASE WHEN outcome = 'COMPLETE' OR running_at IS NOT NULL OR outcome IN ('SKIPPED', 'FAIL', 'ABORT') AND NOT only_completed
                   THEN work.ids <> ARRAY[r.id] AND store.is_same_work(work.outputs, r.id, r.job_id) END
        ORDER BY first_seen DESC FETCH FIRST ROW WITH TIES) AS tied
    ORDER BY id DESC LIMIT 1) AS last

-- name: retries
-- The next run of the same work under the same parent. Ties come apart, since the index has no id and all later runs would be sorted.
SELECT r.id, next.id FROM unnest($1::uuid[], $2::timestamptz[]) AS failed (id, at) JOIN store.runs r USING (id)
CROSS JOIN LATERAL (
    SELECT id FROM (
        SELECT id FROM store.judged_runs other
        WHERE (parent_id, job_id, map_index) = (r.parent_run_id, r.job_id, r.map_index) AND first_seen >= failed.at AND outcome IS NOT NULL
          AND (first_seen, id) > (r.first_event_at, r.id) AND store.is_same_work((SELECT store.outputs_of(r.id, r.job_id)), other.id, other.job_id)
        ORDER BY first_seen FETCH FIRST ROW WITH TIES) AS tied
    ORDER BY id LIMIT 1) AS next

-- name: labels
-- For each failure, the job of a run (of one that jobs share, the first with no datasets), or else the job that this run names as its parent.
SELECT asked.id, coalesce(parent.namespace, j.namespace, ''), coalesce(parent.name, j.name, '')
FROM unnest($1::uuid[], $2::uuid[], $3::boolean[]) AS asked (id, run_id, of_parent)
CROSS JOIN LATERAL (SELECT * FROM store.runs WHERE id = asked.run_id OFFSET 0) r
LEFT JOIN store.jobs j ON j.id = coalesce((
    SELECT job_id FROM store.run_parts p
    WHERE id = r.id AND (SELECT true FROM store.job_version_runs WHERE (run_id, job_id) = (p.id, p.job_id)) IS NULL
    ORDER BY first_seen, job_id LIMIT 1), r.job_id)
LEFT JOIN store.parent_job(CASE WHEN of_parent THEN r.id END) AS parent ON true

-- name: successes
-- The runs that did each failure's work well and began between two times, and the next two.
SELECT f.run_id, f.job_id, r.*
FROM unnest($1::uuid[], $2::uuid[], $3::uuid[], $4::integer[], $5::timestamptz[], $6::timestamptz[])
    AS f (run_id, job_id, job_node, map_index, since, until)
CROSS JOIN LATERAL (
    SELECT first_seen, id, at FROM store.successes s
    WHERE (job_node, map_index) = (f.job_node, f.map_index) AND first_seen >= since AND first_seen < until
      AND store.makes_up_for(f.job_id, (SELECT store.outputs_to_redo(f.run_id, f.job_id)), s.id, s.job_id)
    UNION ALL
    (SELECT first_seen, id, at FROM store.successes s
     WHERE (job_node, map_index) = (f.job_node, f.map_index) AND first_seen >= until
       AND store.makes_up_for(f.job_id, (SELECT store.outputs_to_redo(f.run_id, f.job_id)), s.id, s.job_id)
     ORDER BY first_seen FETCH FIRST 2 ROWS WITH TIES)) r

-- name: takeovers
-- For each failed run of a stream, the first that began while it ran, and has been RUNNING since it failed.
SELECT f.run_id, f.job_id, r.* FROM unnest($1::uuid[], $2::uuid[]) AS asked (run_id, job_id) JOIN store.failed_runs f USING (run_id, job_id)
CROSS JOIN LATERAL (
    SELECT first_seen, id, greatest(running_since, f.failed_at) FROM store.judged_runs r
    WHERE (job_id, map_index) = (f.job_id, f.map_index) AND first_seen > f.began_at AND first_seen < f.failed_at
      AND running_at > f.failed_at AND (SELECT true FROM store.run_parts WHERE id = r.id LIMIT 1) IS NULL
      AND store.is_same_work((SELECT store.outputs_to_redo(f.run_id, f.job_id)), r.id, r.job_id)
    ORDER BY first_seen, id LIMIT 1) r

-- name: next_writes
SELECT f.run_id, f.job_id, w.*
FROM unnest($1::uuid[], $2::uuid[], $3::timestamptz[]) AS f (run_id, job_id, failed_at)
CROSS JOIN unnest(store.outputs_of(f.run_id, f.job_id)) AS node (id)
CROSS JOIN LATERAL (
    SELECT r.* FROM store.outputs o CROSS JOIN LATERAL (
        SELECT first_seen, run_id, at FROM store.job_version_runs
        WHERE version_id = o.version_id AND status = 'completed' AND at >= f.failed_at AND first_seen >= f.failed_at
          AND run_id <> f.run_id ORDER BY at, run_id LIMIT 1) r
    WHERE o.node_id = node.id AND o.completed_at >= f.failed_at AND o.is_listed AND o.is_write ORDER BY r.at, r.run_id LIMIT 1) w

-- name: tests
SELECT run_id, job_id, coalesce(n.node_id, u.dataset_id), unnest(u.failed_tests)
FROM unnest($1::uuid[], $2::uuid[]) AS f (run_id, job_id) JOIN store.run_datasets u USING (run_id, job_id)
LEFT JOIN store.nodes n ON n.dataset_id = u.dataset_id WHERE u.failed_tests IS NOT NULL

-- name: passes
-- The runs that passed a test of a node from one time on, up to the first that began after another.
SELECT node, test, pass.* FROM unnest($1::uuid[], $2::bigint[], $3::timestamptz[], $4::timestamptz[]) AS asked (node, test, since, until)
CROSS JOIN store.members(node) m
LEFT JOIN LATERAL (
    SELECT read_at FROM store.passed_tests(m.id, test) WHERE read_at >= until AND first_seen >= until ORDER BY read_at LIMIT 1) AS last ON true
CROSS JOIN LATERAL (SELECT * FROM store.passed_tests(m.id, test) WHERE read_at BETWEEN since AND coalesce(last.read_at, 'infinity') OFFSET 0) AS pass

-- name: usual_outputs
-- What each job's last success wrote.
SELECT job, ARRAY(SELECT DISTINCT node_id FROM store.outputs WHERE is_listed AND is_alive AND version_id = (
                      SELECT id FROM store.job_versions WHERE job_id = job AND completed_at IS NOT NULL
                      ORDER BY completed_at DESC, completed_by DESC LIMIT 1))
FROM unnest($1::uuid[]) AS job

-- name: last_completed
SELECT job, store.last_completed(job) FROM unnest($1::uuid[]) AS job

-- name: written_below
-- What the runs below each of these have written, and none of them has dropped.
SELECT run, ARRAY(
    SELECT o.node_id FROM store.family(run) AS below
    JOIN store.job_version_runs r ON r.run_id = below.id AND r.run_id <> run AND r.status = 'completed'
    JOIN store.outputs o ON o.version_id = r.version_id AND NOT o.is_test
    GROUP BY o.node_id HAVING bool_or(o.is_listed AND o.is_write) AND NOT bool_or(o.is_drop))
FROM unnest($1::uuid[]) AS run

-- name: missed_above
-- The outputs of the failed runs above each of these, and since when each is missed.
WITH RECURSIVE above (run_id, id) AS (
    SELECT id, parent_run_id FROM store.runs WHERE id = ANY ($1)
    UNION
    SELECT run_id, (SELECT parent_run_id FROM store.runs WHERE id = above.id) FROM above WHERE id IS NOT NULL
)
SELECT above.run_id, o.node_id, min(f.missed_since) FROM above
JOIN store.failed_runs f ON f.run_id = above.id AND f.has_failed AND f.job_type IS DISTINCT FROM 'TEST'
JOIN store.outputs o ON o.version_id = (SELECT version_id FROM store.job_version_runs WHERE (run_id, job_id) = (f.run_id, f.job_id))
WHERE above.id <> above.run_id AND o.is_listed AND o.is_alive
GROUP BY 1, 2

-- name: missed
-- `unfinished` has the outputs of each failure, and of the unfinished runs below or beside it that are no failures of the same run.
-- For a test, `skipped` has those of the runs beside it that read what it tested and were skipped.
SELECT f.run_id, f.job_id, store.outputs_of(f.run_id, f.job_id) AS outputs,
       ARRAY(SELECT DISTINCT o.node_id FROM store.family(f.run_id) AS below
             JOIN LATERAL (SELECT * FROM store.job_version_runs WHERE run_id = below.id OFFSET 0) r ON CASE
                 WHEN r.run_id <> f.run_id THEN r.status <> 'completed'
                 ELSE r.job_id = f.job_id OR r.status <> 'completed'
                      AND (SELECT true FROM store.failed_runs own WHERE (own.run_id, own.job_id) = (r.run_id, r.job_id)) IS NULL END
             JOIN LATERAL (SELECT * FROM store.outputs WHERE version_id = r.version_id OFFSET 0) o ON o.is_listed AND o.is_alive
             WHERE f.job_type IS DISTINCT FROM 'TEST') AS unfinished,
       ARRAY(SELECT DISTINCT unnest(store.outputs_of(skipped.run_id, skipped.job_id))
             FROM store.failed_runs skipped
             WHERE f.job_type = 'TEST' AND skipped.root_id = f.root_id AND skipped.outcome = 'ABORT' AND skipped.has_failed
               AND skipped.job_type IS DISTINCT FROM 'TEST'
               AND (SELECT parent_run_id FROM store.runs WHERE id = skipped.run_id)
                 = (SELECT parent_run_id FROM store.runs WHERE id = f.run_id)
               AND ARRAY(SELECT node_id FROM store.run_nodes WHERE run_id = skipped.run_id AND NOT is_output)
                && ARRAY(SELECT node_id FROM store.run_nodes WHERE run_id = f.run_id AND NOT is_output)) AS skipped,
       ARRAY(SELECT DISTINCT coalesce(n.node_id, u.dataset_id) FROM store.run_datasets u LEFT JOIN store.nodes n USING (dataset_id)
             WHERE (u.run_id, u.job_id) = (f.run_id, f.job_id) AND u.failed_tests IS NOT NULL) AS tested,
       ARRAY(SELECT DISTINCT unnest(u.failed_tests) FROM store.run_datasets u WHERE (u.run_id, u.job_id) = (f.run_id, f.job_id) ORDER BY 1) AS tests
FROM store.failed_runs f WHERE f.run_id = ANY ($1)
