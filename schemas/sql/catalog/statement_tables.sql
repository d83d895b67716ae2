-- Column lineage from SQL: see `ingester.projector.statements`.

-- What the parser made of each `sql` facet that a write with no column lineage has needed. It is only a cache.
CREATE TABLE store.statements (
    id              uuid NOT NULL,  -- the facet's
    scheme          text NOT NULL,  -- of the store that it wrote to, which gives the dialect if the facet does not
    catalog_version integer NOT NULL,
    outline         bytea NOT NULL, -- `ingester.rules.sql.outline.Outline`, in MessagePack
    problem         text,           -- the limit that it passed
    PRIMARY KEY (id, scheme)
);

-- Each run that waits for one. It has no key, so that the projector's inserts never meet a reader's claims.
CREATE TABLE store.unread_statements (
    id            uuid NOT NULL,
    scheme        text NOT NULL,
    event_id      uuid NOT NULL,  -- that has it
    run_id        uuid NOT NULL,
    seen_at       timestamptz NOT NULL,
    queued_at     timestamptz NOT NULL,
    claimed_until timestamptz NOT NULL DEFAULT '-infinity'
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off);
ALTER TABLE store.unread_statements REPLICA IDENTITY FULL;  -- so that a publication lets it change
CREATE INDEX unread_statements_by_id ON store.unread_statements (id);
CREATE INDEX unread_statements_by_time ON store.unread_statements (seen_at);

-- The rows of `outputs` whose columns come from SQL, or are checked against it.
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

-- Their inputs.
CREATE TABLE store.sql_sources (
    version_id  uuid NOT NULL,
    target_id   uuid NOT NULL,
    source_node uuid NOT NULL,
    source_id   uuid NOT NULL,
    is_doubted  boolean NOT NULL,  -- the SQL may read more of its columns than the edges say
    unused      text[],            -- the columns that the SQL names, and that give no edge
    PRIMARY KEY (version_id, target_id, source_node)
);
CREATE INDEX sql_sources_by_node ON store.sql_sources (source_node);
