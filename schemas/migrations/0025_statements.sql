-- Column lineage from SQL. The rebuild that follows fills in the events' statements.

ALTER TABLE store.events ADD statement_id uuid;
CREATE INDEX events_with_sql ON store.events (run_id, event_time) WHERE statement_id IS NOT NULL;
ALTER TYPE store.event_change ADD ATTRIBUTE statement_id uuid;

CREATE TABLE store.statements (
    id              uuid NOT NULL,
    scheme          text NOT NULL,
    catalog_version integer NOT NULL,
    outline         bytea NOT NULL,
    problem         text,
    PRIMARY KEY (id, scheme)
);

CREATE TABLE store.unread_statements (
    id            uuid NOT NULL,
    scheme        text NOT NULL,
    event_id      uuid NOT NULL,
    run_id        uuid NOT NULL,
    seen_at       timestamptz NOT NULL,
    queued_at     timestamptz NOT NULL,
    claimed_until timestamptz NOT NULL DEFAULT '-infinity'
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off);
ALTER TABLE store.unread_statements REPLICA IDENTITY FULL;  -- so that a publication lets it change
CREATE INDEX unread_statements_by_id ON store.unread_statements (id);
CREATE INDEX unread_statements_by_time ON store.unread_statements (seen_at);

CREATE TABLE store.sql_outputs (
    version_id  uuid NOT NULL,
    target_id   uuid NOT NULL,
    node_id     uuid NOT NULL,
    plan        bytea NOT NULL,   -- `ingester.rules.sql.outline.Plan`, in MessagePack
    only_checks boolean NOT NULL, -- the producer sent the edges, and the SQL tells what else it reads
    basis       uuid,             -- a hash of the schemas with which it gave the rest
    column_set  uuid,
    fields      text[],           -- that it writes
    is_complete boolean NOT NULL, -- it creates the dataset, with just those
    PRIMARY KEY (version_id, target_id)
);
CREATE INDEX sql_outputs_by_node ON store.sql_outputs (node_id);

CREATE TABLE store.sql_sources (
    version_id  uuid NOT NULL,
    target_id   uuid NOT NULL,
    source_node uuid NOT NULL,
    source_id   uuid NOT NULL,
    is_doubted  boolean NOT NULL,
    unused      text[],
    PRIMARY KEY (version_id, target_id, source_node)
);
CREATE INDEX sql_sources_by_node ON store.sql_sources (source_node);
