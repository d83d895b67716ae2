-- name: is_under_way
-- To be refused the lock would put an error in Postgres's log each time. No timeout of Postgres's ends a client that froze
-- between preparing a statement and running it, so this does, after $1 seconds.
SELECT true, CASE WHEN (state, wait_event, usename) = ('active', 'ClientRead', current_user)
                   AND state_change < clock_timestamp() - make_interval(secs => $1) THEN pg_terminate_backend(pid) END
FROM pg_locks LEFT JOIN pg_stat_activity USING (pid)
WHERE relation = 'store.catalog_lock'::regclass AND mode = 'ExclusiveLock' AND pid <> pg_backend_pid()
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())

-- name: begin
-- The lock comes before the snapshot, which so has all that the last projector wrote.
LOCK store.catalog_lock IN EXCLUSIVE MODE NOWAIT;
-- A projector that is frozen or cut off gives way to another.
SET LOCAL idle_in_transaction_session_timeout = '20s';
SET LOCAL tcp_user_timeout = '20s';
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = 0;
-- A pass that is lost in a crash is made again.
SET LOCAL synchronous_commit = off;
-- Every statement goes from a few keys through indexes, in the order written, and tables outgrow their statistics.
-- An EXISTS outside WHERE could still be answered by hashing its whole table, so those are scalar subqueries.
SET LOCAL enable_seqscan = off;
SET LOCAL enable_bitmapscan = off;
SET LOCAL enable_hashjoin = off;
SET LOCAL enable_mergejoin = off;
SET LOCAL enable_material = off;
SET LOCAL enable_memoize = off;
SET LOCAL join_collapse_limit = 1;
-- As on a worker's connection, also for a command. A plan for many keys prefers a small index, in which a hub has all its rows under one.
SET LOCAL plan_cache_mode = force_generic_plan;
SET LOCAL max_parallel_workers_per_gather = 0;
SET LOCAL jit = off;
SET LOCAL work_mem = '64MB';

-- name: now
-- And the size of the catalog's tables that grow with history.
SELECT now(), pg_relation_size('store.job_version_runs') + pg_relation_size('store.failed_runs') FROM store.require_release($1)

-- name: errors
SELECT * FROM store.projection_errors

-- name: forget_errors
DELETE FROM store.projection_errors WHERE id = ANY ($1) AND stage = $2

-- name: sweep
SET LOCAL enable_seqscan = on;
SET LOCAL enable_hashjoin = on;
DELETE FROM store.job_versions v WHERE NOT EXISTS (SELECT FROM store.job_version_runs WHERE version_id = v.id);
DELETE FROM store.job_version_datasets d WHERE NOT EXISTS (SELECT FROM store.job_versions WHERE id = d.version_id);
DELETE FROM store.outputs o WHERE job_node <> store.site_id() AND NOT EXISTS (SELECT FROM store.job_versions WHERE id = o.version_id);
DELETE FROM store.output_intervals i
WHERE NOT EXISTS (SELECT FROM store.outputs WHERE version_id = i.version_id AND target_id = i.target_id AND node_id = i.node_id);
DELETE FROM store.sql_outputs p WHERE NOT EXISTS (SELECT FROM store.outputs WHERE (version_id, target_id) = (p.version_id, p.target_id));
DELETE FROM store.sql_sources s WHERE NOT EXISTS (SELECT FROM store.sql_outputs WHERE (version_id, target_id) = (s.version_id, s.target_id));
SELECT store.forget_statements();
DELETE FROM store.output_sources s WHERE NOT EXISTS (SELECT FROM store.outputs WHERE source_set = s.set_id);
DELETE FROM store.output_columns c WHERE NOT EXISTS (SELECT FROM store.outputs WHERE column_set = c.set_id);
DELETE FROM store.missed_writes m WHERE NOT EXISTS (SELECT FROM store.failed_runs WHERE (run_id, job_id) = (m.run_id, m.job_id));
DELETE FROM store.failed_descendants d WHERE NOT EXISTS (SELECT FROM store.failed_runs WHERE root_id = d.root_id);
