-- Held to the end of the transaction, so it also works through PgBouncer.
SELECT pg_advisory_xact_lock(hashtext('lineage-ingester'), 1);

CREATE SCHEMA IF NOT EXISTS store;
CREATE TABLE IF NOT EXISTS store.migrations (
    version    integer PRIMARY KEY,
    name       text NOT NULL,
    applied_at timestamptz NOT NULL DEFAULT now()
);
