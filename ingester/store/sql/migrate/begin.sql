SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = 0;
-- If this process is frozen or cut off, the workers must not wait for it.
SET LOCAL idle_in_transaction_session_timeout = '60s';

-- Held to the end of the transaction, so it also works through PgBouncer.
SELECT pg_advisory_xact_lock(hashtext('lineage-ingester'), 1);

-- Whoever upgrades, all stays with one owner, whose default privileges cover what is new.
SELECT set_config('role', tableowner, true) FROM pg_tables
WHERE schemaname = 'store' AND tablename = 'migrations' AND tableowner <> current_user;
