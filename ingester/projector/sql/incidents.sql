-- name: of_subjects
-- Takes subjects, each with a span in which its incidents closed.
SELECT i.* FROM unnest($1::uuid[], $2::timestamptz[], $3::timestamptz[]) AS subject (id, since, until)
CROSS JOIN LATERAL (
    SELECT * FROM store.incidents WHERE subject_id = subject.id AND coalesce(closed_at, 'infinity') BETWEEN since AND until OFFSET 0) i
WHERE kind = ANY ($4)

-- name: open
SELECT * FROM store.incidents WHERE kind = ANY ($1) AND closed_at IS NULL

-- name: subjects
SELECT DISTINCT kind, subject_id, job_id IS NULL FROM store.incidents
UNION
SELECT 'test_failed', node_id, true FROM store.test_streaks
UNION
SELECT 'column_removed', node_id, true FROM store.column_absences

-- name: hidden
-- Takes incidents, and the job or node that each is about.
SELECT incident.id FROM unnest($1::uuid[], $2::uuid[], $3::uuid[]) AS incident (id, job_id, node_id)
JOIN store.annotated site ON (site.id, site.of_job) = (coalesce(job_id, node_id), job_id IS NOT NULL) AND is_hidden

-- name: note_changes
INSERT INTO store.incident_changes (incident, is_withdrawn) SELECT ($1::store.incidents[])[place], ($2::boolean[])[place]
FROM generate_subscripts($2::boolean[], 1) AS place

-- name: look_again
-- At the late nodes at or below these, which may now have another cause.
UPDATE store.expected_writes SET check_at = late_at
WHERE (SELECT true FROM store.incidents WHERE kind = 'late' AND closed_at IS NULL LIMIT 1) AND node_id = ANY (ARRAY(
    WITH RECURSIVE below (id) AS (
        SELECT unnest($1::uuid[])
        UNION
        SELECT o.node_id FROM below JOIN store.output_sources s ON s.source_node = below.id
        JOIN store.outputs o ON o.source_set = s.set_id AND o.is_current AND NOT o.is_test)
    TABLE below))
  AND (SELECT kind = 'late' FROM store.incidents WHERE id = incident_id)

-- name: beside_failures
-- The causes that stand in these branches, or below these tops, since a failure above them may have begun or ceased to stand.
SELECT DISTINCT cause.subject_id FROM unnest($1::uuid[], $2::uuid[]) AS tree (root_id, branch_id)
CROSS JOIN LATERAL (SELECT * FROM store.failed_runs WHERE (root_id, branch_id) = (tree.root_id, tree.branch_id)
                    UNION ALL
                    SELECT * FROM store.failed_runs WHERE root_id = tree.root_id AND tree.branch_id = tree.root_id) AS cause
WHERE cause.is_cause AND cause.succeeded_at IS NULL

-- name: episodes_of
SELECT DISTINCT subject_id, coalesce(succeeded_at, 'infinity') FROM store.failed_runs WHERE run_id = ANY ($1)

-- name: made_up_for
-- The failures that stand, and missed a node between its last write as it was and as it is.
SELECT DISTINCT f.subject_id FROM unnest($1::uuid[], $2::timestamptz[], $3::timestamptz[]) AS node (id, since, until)
JOIN store.missed_writes m ON m.node_id = node.id AND NOT m.is_tested AND m.since BETWEEN node.since AND node.until
JOIN store.failed_runs f USING (run_id, job_id)
WHERE f.succeeded_at IS NULL AND EXISTS (SELECT FROM store.missed_writes)

-- name: failures
-- Takes subjects, each with a span in which its failures were fixed. Of those that differ only in time, gives the first and the last.
WITH RECURSIVE failure AS NOT MATERIALIZED (
    SELECT *, coalesce(succeeded_at, 'infinity') AS ends_at, message_id IS NOT NULL AS has_message FROM store.failed_runs WHERE was_cause
), firsts AS (
    SELECT first.*, until FROM unnest($1::uuid[], $2::timestamptz[], $3::timestamptz[]) AS subject (id, since, until) CROSS JOIN LATERAL (
        SELECT * FROM failure WHERE subject_id = subject.id AND ends_at BETWEEN since AND until
        ORDER BY ends_at, work_id, is_cause, has_message, failed_at, run_id, job_id LIMIT 1) AS first
    UNION ALL
    SELECT next.*, until FROM firsts f CROSS JOIN LATERAL (
        SELECT * FROM failure
        WHERE subject_id = f.subject_id AND (ends_at, work_id, is_cause, has_message) > (f.ends_at, f.work_id, f.is_cause, f.has_message)
        ORDER BY ends_at, work_id, is_cause, has_message, failed_at, run_id, job_id LIMIT 1) AS next
    WHERE next.ends_at <= until)
SELECT DISTINCT one.*, work_id, is_cause, has_message FROM firsts f CROSS JOIN LATERAL (
    SELECT failed_at, run_id, job_id, subject_id, succeeded_at, succeeded_by
    UNION ALL
    (SELECT failed_at, run_id, job_id, subject_id, succeeded_at, succeeded_by FROM failure
     WHERE (subject_id, ends_at, work_id, is_cause, has_message) = (f.subject_id, f.ends_at, f.work_id, f.is_cause, f.has_message)
     ORDER BY failed_at DESC, run_id DESC, job_id DESC LIMIT 1)) AS one

-- name: outputs
SELECT work, store.outputs_of(run, job) FROM unnest($1::uuid[], $2::uuid[], $3::uuid[]) AS asked (work, run, job)

-- name: particulars
-- Takes failures, each with the one whose message it shows.
SELECT f.run_id, f.job_id, f.outcome, f.job_type, f.has_failed, f.failed_tests, store.error_message(told_by, told_by_job),
       missed.has_tested IS TRUE, coalesce(missed.nodes, '{}'), missed.is_any_unwritten IS TRUE, success.id
FROM unnest($1::uuid[], $2::uuid[], $3::uuid[], $4::uuid[]) AS asked (run_id, job_id, told_by, told_by_job)
JOIN store.failed_runs f USING (run_id, job_id)
CROSS JOIN LATERAL (
    SELECT bool_or(is_tested) AS has_tested, array_agg(node_id) FILTER (WHERE NOT is_tested) AS nodes,
           bool_or(NOT is_tested AND (s.written_at >= m.since OR s.is_temporary) IS NOT TRUE) AS is_any_unwritten
    FROM store.missed_writes m LEFT JOIN store.node_states s USING (node_id) WHERE (m.run_id, m.job_id) = (f.run_id, f.job_id)) AS missed
LEFT JOIN LATERAL (
    WITH RECURSIVE above (id) AS (
        SELECT f.run_id
        UNION
        SELECT (SELECT parent_run_id FROM store.runs WHERE id = above.id) FROM above WHERE id IS NOT NULL)
    SELECT last.id FROM above CROSS JOIN LATERAL (SELECT * FROM store.failed_runs WHERE run_id = above.id OFFSET 0) AS standing
    CROSS JOIN store.last_successes(standing.job_id, 1) AS last
    WHERE f.succeeded_at IS NULL AND standing.succeeded_at IS NULL AND standing.has_failed AND (standing.run_id <> f.run_id OR standing.job_id = f.job_id)
    ORDER BY last.first_seen DESC, last.id LIMIT 1) AS success ON true

-- name: tested
-- The nodes whose tests these runs report or reported, or that are these datasets, each with the time of the change.
SELECT node.id, min(since) FROM (
    SELECT dataset_id, first_seen FROM store.run_datasets WHERE run_id = ANY ($1) AND (passed_tests IS NOT NULL OR failed_tests IS NOT NULL)
    UNION ALL
    SELECT * FROM unnest($2::uuid[], $3::timestamptz[])) AS changed (dataset_id, since)
CROSS JOIN store.node_of(dataset_id) AS node GROUP BY 1

-- name: tested_by
SELECT node_id, began_at FROM store.test_streaks
WHERE EXISTS (SELECT FROM unnest(ARRAY[first_run, last_run, passed_by]) AS id WHERE id IN (SELECT unnest($1::uuid[])))

-- name: streaks
SELECT s.* FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
JOIN store.test_streaks s ON s.node_id = node.id AND s.until >= node.since

-- name: with_failed_tests
SELECT node.id FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
WHERE (SELECT true FROM store.members(node.id) m
       WHERE (SELECT true FROM store.test_results WHERE dataset_id = m.id AND result @> '{"success": false}' LIMIT 1)
          OR (SELECT true FROM store.run_datasets WHERE dataset_id = m.id AND first_seen >= since AND failed_tests IS NOT NULL LIMIT 1)
       LIMIT 1)

-- name: test_history
SELECT node.id, u.first_seen, u.last_seen, u.run_id, result.*
FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since) CROSS JOIN store.members(node.id) m
CROSS JOIN LATERAL (
    SELECT * FROM store.run_datasets
    WHERE dataset_id = m.id AND first_seen BETWEEN since AND $3 AND (passed_tests IS NOT NULL OR failed_tests IS NOT NULL) OFFSET 0) u
CROSS JOIN LATERAL (
    SELECT true, unnest(failed_tests)
    UNION ALL
    SELECT false, test FROM unnest(passed_tests) AS test WHERE (test = ANY (failed_tests)) IS NOT TRUE) AS result

-- name: failed_before
-- Takes streaks, each with a time. Gives their last failures before it.
SELECT node_id, u.*, true, test FROM unnest($1::uuid[], $2::bigint[], $3::timestamptz[], $4::timestamptz[], $5::uuid[], $6::timestamptz[])
    AS streak (node_id, test, began_at, first_at, first_run, until)
CROSS JOIN store.members(node_id) m
CROSS JOIN LATERAL (
    SELECT first_seen, last_seen, run_id FROM store.run_datasets
    WHERE dataset_id = m.id AND first_seen >= began_at AND first_seen < until AND failed_tests IS NOT NULL AND test = ANY (failed_tests)
      AND (first_seen, last_seen, run_id) >= (began_at, first_at, first_run)
    ORDER BY first_seen DESC FETCH FIRST ROW WITH TIES) u

-- name: latest_tests
-- A run's row knows a test by the start of its id.
SELECT DISTINCT ON (node, test_id) node, concat_ws(' on ', coalesce(result ->> 'name', result ->> 'assertion'), CASE WHEN result ->> 'name' IS NULL THEN result ->> 'column' END),
       store.time_of(sort_key), store.time_of(sort_key), coalesce(run_id, store.nil_id()), store.is_failing(result),
       ('x' || left(replace(test_id::text, '-', ''), 15))::bit(60)::bigint
FROM unnest($1::uuid[]) AS node CROSS JOIN store.members(node) m
CROSS JOIN LATERAL (SELECT * FROM store.latest_results WHERE dataset_id = m.id OFFSET 0) t
WHERE test_id <> store.nil_id() ORDER BY node, test_id, sort_key DESC, store.is_failing(result) DESC

-- name: watched_sources
-- Takes nodes, the time of each one's change, and whether it has other outputs. Gives those that have lost a column, and that
-- these watch or have begun to read, each with that time.
WITH node AS (SELECT * FROM unnest($1::uuid[], $2::timestamptz[], $3::boolean[]) AS node (id, since, is_reshaped))
SELECT source_id, node.since FROM node JOIN store.column_watchers w ON w.node_id = node.id AND w.until >= node.since
WHERE EXISTS (SELECT FROM store.column_watchers)
UNION ALL
SELECT * FROM (
    SELECT source_node, min(since) FROM (
        SELECT source_set, min(greatest(node.since, o.first_seen)) AS since FROM node
        JOIN store.outputs o ON o.node_id = node.id AND o.last_seen >= node.since AND (is_reshaped OR o.first_seen >= node.since)
        WHERE EXISTS (SELECT FROM store.column_absences) GROUP BY 1) AS sets
    JOIN store.output_sources ON set_id = source_set GROUP BY 1 OFFSET 0) AS sources
WHERE (SELECT true FROM store.column_absences WHERE node_id = source_node LIMIT 1)

-- name: rewired_sources
-- Takes the source sets of outputs that came, went, or became or ceased to be current, each with the time of that.
SELECT source_node, since FROM unnest($1::uuid[], $2::timestamptz[]) AS turned (set_id, since) JOIN store.output_sources USING (set_id)
WHERE EXISTS (SELECT FROM store.column_absences)
  AND (SELECT true FROM store.column_absences WHERE node_id = source_node LIMIT 1)

-- name: read_sources
-- Takes column sets, each with a time. Gives the nodes that have lost a column of theirs.
SELECT DISTINCT source_node, since FROM unnest($1::uuid[], $2::timestamptz[]) AS turned (set_id, since) JOIN store.output_columns USING (set_id)
WHERE EXISTS (SELECT FROM store.column_absences) AND (
    SELECT true FROM store.column_absences
    WHERE node_id = source_node AND next_at = 'infinity' AND store.field_key(field) = store.field_key(source_field) LIMIT 1)

-- name: absences
SELECT g.* FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
JOIN store.column_absences g ON g.node_id = node.id AND g.next_at >= node.since

-- name: changes
SELECT node_id, changed_at, by_id, content_id, position, run_id, field, change, old_type, new_type
FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since) JOIN store.field_changes c ON c.node_id = node.id AND c.changed_at >= node.since
WHERE (SELECT true FROM store.temporary_nodes WHERE node_id = node.id) IS NULL ORDER BY c.at

-- name: readers
-- Takes nodes, fields, whether letter case is ignored, and the span in which each field was gone. Readers are as they were at its
-- end, so no later run reopens the question. The last five columns are for `moves`. A job that ran only once may be named after
-- its target, so its parent stands for it.
SELECT place, o.node_id, span.lasts AND (
    SELECT until >= back_at FROM store.node_intervals WHERE node_id = o.node_id AND is_dead_end AND since < back_at ORDER BY since DESC LIMIT 1
) IS NOT TRUE, span.since, span.until, (
    SELECT at FROM store.job_version_runs
    WHERE o.last_seen > gone.at AND version_id = o.version_id AND status = 'completed' AND at > gone.at AND (first_seen >= gone.at OR o.is_stream)
    ORDER BY at LIMIT 1),
    CASE WHEN span.since IS NOT NULL THEN o.source_set END,
    greatest(gone.at, (SELECT max(r.at) FROM unnest('{open, completed, failed, declared}'::store.run_status[]) AS kind
                       CROSS JOIN store.latest_run(o.version_id, kind, back_at) r WHERE o.last_seen > gone.at)),
    CASE WHEN o.first_seen > gone.at THEN o.node_id END, CASE WHEN once.parent IS NULL THEN o.job_id END, once.parent
FROM unnest($1::uuid[], $2::text[], $3::boolean[], $4::timestamptz[], $5::timestamptz[]) WITH ORDINALITY
    AS gone (node, field, ignores_case, at, back_at, place)
CROSS JOIN LATERAL (
    SELECT DISTINCT set_id FROM store.output_columns
    WHERE source_node = node AND store.field_key(source_field) = store.field_key(field)
      AND (store.is_same_field(source_field, field, ignores_case) OR store.is_member(source_field, field, ignores_case))) AS sets
JOIN store.outputs o ON o.column_set = set_id AND NOT o.is_test AND o.node_id <> node AND o.first_seen < back_at
CROSS JOIN LATERAL (
    SELECT min(since), max(until) FILTER (WHERE until < back_at), bool_or(until >= back_at) IS TRUE FROM store.output_intervals
    WHERE (version_id, target_id) = (o.version_id, o.target_id) AND status <> 'failed' AND until > gone.at AND since < back_at
) AS span (since, until, lasts)
LEFT JOIN LATERAL (
    SELECT parent[2:]::text FROM store.jobs WHERE span.since IS NOT NULL AND id = o.job_id
      AND (SELECT true FROM store.runs WHERE job_id = o.job_id AND first_event_at < back_at OFFSET 1 LIMIT 1) IS NULL OFFSET 0) AS once (parent) ON true

-- name: moves
-- For a reader of an absence: the first new dataset, but for its own, that its job went on to write from the same sources.
SELECT place, moved.*
FROM unnest($1::timestamptz[], $2::timestamptz[], $3::uuid[], $4::timestamptz[], $5::uuid[], $6::uuid[], $7::text[]) WITH ORDINALITY
    AS reader (gone_at, back_at, sources, last_ran_at, node, job, parent, place)
CROSS JOIN LATERAL (
    SELECT first_seen, node_id FROM store.outputs other
    WHERE source_set = sources AND first_seen > last_ran_at AND first_seen < back_at AND node_id IS DISTINCT FROM node
      AND (job_id = job OR (SELECT parent[2:]::text FROM store.jobs WHERE id = other.job_id) = reader.parent)
      AND (SELECT true FROM store.outputs WHERE node_id = other.node_id AND first_seen <= gone_at LIMIT 1) IS NULL
    ORDER BY 1, 2 LIMIT 1) AS moved
