-- name: take
-- The oldest of what batches have queued, if $1, or else of any backlog: about $2 runs, or their worth.
DELETE FROM store.queue WHERE id = ANY (ARRAY(
    SELECT id FROM (
        SELECT id, sum(size) OVER (ORDER BY id) - size AS before
        FROM (SELECT id, greatest(cardinality(run_ids), cardinality(name_ids), 4 * cardinality(dataset_ids),
                                  cardinality(job_ids), cardinality(held_ids), octet_length(changes) / 2000, 10) AS size
              FROM store.queue WHERE (urgency = 'batch') = $1 AND due_at <= now() ORDER BY id LIMIT $2 / 10) AS first) AS counted
    WHERE before < $2))
RETURNING *

-- name: take_few_runs
-- The runs that a pass has just queued, with the time $1, if they are at most $2.
WITH queued AS (
    SELECT id, cardinality(run_ids) AS runs FROM store.queue
    WHERE urgency = 'backlog' AND queued_at = $1 AND run_ids <> '{}' AND job_ids || name_ids || dataset_ids = '{}' AND due_at <= now())
DELETE FROM store.queue WHERE id = ANY (ARRAY(SELECT id FROM queued)) AND (SELECT sum(runs) FROM queued) <= $2
RETURNING run_ids

-- name: take_deferred
DELETE FROM store.deferred WHERE ctid = ANY (ARRAY(SELECT ctid FROM store.deferred WHERE due_at <= now() ORDER BY due_at LIMIT $1))
RETURNING id, subject, due_at

-- name: is_behind
SELECT EXISTS (SELECT FROM store.queue WHERE queued_at <= $1 AND due_at <= now())
    OR EXISTS (SELECT FROM store.deferred WHERE due_at <= $1)
    OR EXISTS (SELECT FROM store.unread_statements WHERE queued_at <= $1)
    OR store.is_an_alarm_due()

-- name: backlog
SELECT coalesce(sum(cardinality(run_ids) + cardinality(job_ids) + greatest(cardinality(name_ids), cardinality(dataset_ids), 1)), 0)
           + (SELECT count(*) FROM store.deferred WHERE due_at <= now()) + store.is_an_alarm_due()::integer,
       coalesce(extract(epoch FROM clock_timestamp() - min(queued_at)), 0)::float8,
       coalesce(extract(epoch FROM clock_timestamp() - min(queued_at) FILTER (WHERE urgency = 'batch')), 0)::float8,
       (SELECT count(*) FROM store.projection_errors)
FROM store.queue WHERE due_at <= now()
