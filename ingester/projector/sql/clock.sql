-- name: due
SELECT CASE WHEN store.is_an_alarm_due() THEN store.heard_until() END

-- name: note_watermarks
-- Takes topics, and for each how many seconds ago Kafka held no more than has been stored, or null; and its lag.
INSERT INTO store.watermarks AS w
SELECT topic, coalesce(now() - make_interval(secs => age), '-infinity'), CASE WHEN age IS NULL THEN '-infinity' ELSE clock_timestamp() END, now(), lag
FROM unnest($1::text[], $2::float8[], $3::bigint[]) AS heard (topic, age, lag) ORDER BY topic
ON CONFLICT (topic) DO UPDATE SET
    heard_until = greatest(w.heard_until, excluded.heard_until), noted_at = greatest(w.noted_at, excluded.noted_at), checked_at = now(),
    lag = excluded.lag

-- name: due_nodes
SELECT * FROM store.expected_writes WHERE check_at <= $1

-- name: overdue
-- For each node: the DAG of its last write, when it was last read, and when that write's job will be stuck.
SELECT node_id, (
    WITH RECURSIVE above (id, parent_id) AS (
        SELECT written_by, (SELECT parent_run_id FROM store.runs WHERE id = written_by)
        UNION
        SELECT parent_id, (SELECT parent_run_id FROM store.runs WHERE id = above.parent_id) FROM above WHERE parent_id IS NOT NULL)
    SELECT coalesce((SELECT job_id FROM store.runs WHERE id = above.id AND id <> written_by), id) FROM above WHERE parent_id IS NULL),
    (SELECT max((SELECT max(first_seen) FROM store.run_datasets WHERE dataset_id = m.id AND NOT is_output AND first_seen <= now()))
     FROM store.members(node_id) m),
    (SELECT stuck_at FROM store.job_alarms WHERE job_id = (SELECT job_id FROM store.runs WHERE id = written_by))
FROM store.node_states WHERE node_id = ANY ($1)

-- name: source_sets
SELECT id, ARRAY(SELECT DISTINCT source_set FROM store.outputs WHERE node_id = id AND is_current AND NOT is_test AND source_set IS NOT NULL)
FROM unnest($1::uuid[]) AS id

-- name: sources
SELECT id, ARRAY(SELECT source_node FROM store.output_sources WHERE set_id = id) FROM unnest($1::uuid[]) AS id

-- name: set_alarms
-- For the jobs of these runs that have no end, $3 after the start. With $2, for those jobs too, and at once.
INSERT INTO store.job_alarms AS a
SELECT job_id, greatest(now(), min(at)), NULL FROM (
    SELECT job_id, first_event_at + $3::bigint * interval '1 microsecond' FROM store.runs
    WHERE id = ANY ($1) AND NOT job_conflict AND (ended_at IS NULL OR last_event_at > ended_at)
    UNION ALL
    SELECT job_id, first_seen + $3::bigint * interval '1 microsecond' FROM store.open_runs WHERE id = ANY (ARRAY(
        SELECT id FROM store.runs WHERE id = ANY ($1) AND job_conflict AND EXISTS (SELECT FROM store.runs WHERE job_conflict)))
    UNION ALL
    SELECT unnest($2::uuid[]), now()) AS opened (job_id, at)
GROUP BY job_id HAVING ((SELECT check_at FROM store.job_alarms WHERE job_id = opened.job_id) <= greatest(now(), min(at))) IS NOT TRUE
ON CONFLICT (job_id) DO UPDATE SET check_at = excluded.check_at

-- name: due_jobs
SELECT job_id FROM store.job_alarms WHERE check_at <= $1 ORDER BY check_at LIMIT $2

-- name: open_runs
-- Of these jobs, those that began no earlier than the last success did.
SELECT r.first_seen, r.id, r.job_id, coalesce(k.is_stream, false), r.running_at, r.last_seen, above.ids, above.has_ended IS TRUE, last.id
FROM unnest($1::uuid[]) AS job LEFT JOIN store.job_kinds k ON k.job_id = job
LEFT JOIN LATERAL (SELECT id, first_seen FROM store.last_successes(job, 1) ORDER BY id LIMIT 1) AS last ON true
CROSS JOIN LATERAL (SELECT * FROM store.open_runs WHERE job_id = job AND first_seen >= coalesce(last.first_seen, '-infinity') OFFSET 0) r
CROSS JOIN LATERAL (
    WITH RECURSIVE above (id) AS (
        SELECT r.parent_id
        UNION
        SELECT (SELECT parent_run_id FROM store.runs WHERE id = above.id) FROM above WHERE id IS NOT NULL)
    SELECT coalesce(array_agg(id), '{}') AS ids,
           bool_or((SELECT outcome IN ('COMPLETE', 'SKIPPED', 'FAIL', 'ABORT') FROM store.judged_runs WHERE id = above.id)) AS has_ended
    FROM above WHERE id IS NOT NULL) AS above
WHERE last.id IS NOT NULL

-- name: durations
SELECT job, ARRAY(SELECT (extract(epoch FROM at - first_seen) * 1e6)::bigint FROM store.last_successes(job, $2::integer, true) ORDER BY first_seen DESC LIMIT $2)
FROM unnest($1::uuid[]) AS job

-- name: beats
SELECT run, ARRAY(SELECT DISTINCT event_time FROM store.events WHERE run_id = run AND event_type = 'RUNNING' AND event_time <= $3
                  ORDER BY 1 DESC LIMIT $2)
FROM unnest($1::uuid[]) AS run

-- name: below
-- Takes open runs, their jobs, and those jobs' last successes. Gives the last event below each, whether an open run there is
-- watched itself, and what the two trees name as outputs and has not been written since the run began.
SELECT asked.run, asked.job, below.*, ARRAY(
    SELECT DISTINCT o.node_id FROM unnest(ARRAY[run, success]) AS top CROSS JOIN store.family(top) AS member
    JOIN store.job_version_runs r ON r.run_id = member.id AND (r.run_id <> top OR r.job_id = job)
    JOIN store.outputs o ON o.version_id = r.version_id AND o.is_listed AND o.is_alive
    WHERE o.is_stream OR ((SELECT written_at FROM store.node_states WHERE node_id = o.node_id) >= began_at) IS NOT TRUE)
FROM unnest($1::uuid[], $2::uuid[], $3::uuid[], $4::timestamptz[]) AS asked (run, job, success, began_at)
CROSS JOIN LATERAL (
    SELECT max((SELECT last_seen FROM store.judged_runs WHERE id = member.id)), bool_or((
        SELECT true FROM store.open_runs r
        WHERE r.id = member.id AND (r.id <> run OR r.job_id <> job AND r.first_seen > began_at)
          AND (SELECT max(first_seen) FROM store.last_successes(r.job_id, 1)) <= r.first_seen LIMIT 1)) IS TRUE
    FROM store.family(run) AS member) AS below

-- name: freed_at
-- For stuck runs, when each ended or was last heard from, and when the job last did well. No row for one that has been deleted.
SELECT job, last_seen, (SELECT max(at) FROM store.last_successes(job, 1))
FROM unnest($1::uuid[], $2::uuid[]) AS stuck (run, job) CROSS JOIN LATERAL (SELECT * FROM store.judged_runs WHERE id = run OFFSET 0) r

-- name: jobs_of
-- Those of the jobs $2 whose canonical job has one of these runs.
WITH changed AS (SELECT job_id FROM store.runs WHERE id = ANY ($1) UNION SELECT job_id FROM store.run_parts WHERE id = ANY ($1))
SELECT job FROM unnest($2::uuid[]) AS job
WHERE coalesce((SELECT node_id FROM store.job_nodes WHERE job_id = job), job) = ANY (ARRAY(
    SELECT coalesce((SELECT node_id FROM store.job_nodes n WHERE n.job_id = changed.job_id), job_id) FROM changed))
