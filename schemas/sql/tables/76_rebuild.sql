-- What an upgrade and a rebuild keep between their steps.

-- The last row describes the release whose routines are in place.
ALTER TABLE store.migrations
    ADD routines text[],        -- the checksums of all that were made at this version; the last are in place
    ADD rules integer,          -- the version of the rules by which facts are to be derived
    ADD catalog integer;        -- and of those by which the catalog is

-- The rebuild that is under way. With no row here, all is derived by those rules.
CREATE TABLE store.rebuild (
    is_only      boolean PRIMARY KEY DEFAULT true CHECK (is_only),
    from_rules   integer NOT NULL,
    masks        boolean NOT NULL,
    step         text,
    next_id      uuid,
    events_done  bigint NOT NULL DEFAULT 0,
    events_total bigint,
    skipped      bigint NOT NULL DEFAULT 0,  -- events that could not be derived again
    spare_before timestamptz NOT NULL DEFAULT '-infinity',  -- and a time after theirs
    rebuilder    uuid,  -- the one process that may go on, and its last sign of life
    pid          integer,
    seen_at      timestamptz
);

-- Events that today's rules give to another run, which must then be derived again.
CREATE TABLE store.moved_events (id uuid PRIMARY KEY);

-- What some runs' events give, in portions, until it replaces their rows in one transaction.
CREATE TABLE store.staged (
    event_ids uuid[] NOT NULL,
    runs      store.run_change[] NOT NULL,
    uses      store.use_change[] NOT NULL,
    versions  store.version_change[] NOT NULL,
    history   store.history_change[] NOT NULL,
    tests     store.test_change[] NOT NULL,
    edges     store.edge_change[] NOT NULL,
    jobs      store.named_change[] NOT NULL,
    datasets  store.named_change[] NOT NULL
);
ALTER TABLE store.staged REPLICA IDENTITY FULL;  -- or a publication FOR ALL TABLES would forbid deleting from it

-- What the stored events alone give for the rows that runs share. A rebuild ends by holding those rows to it.
CREATE TABLE store.confirmed (
    kind       "char" NOT NULL,  -- job, dataset, edge, history or stand-in for a run, by its first letter
    id         uuid NOT NULL,
    first_seen timestamptz,
    last_seen  timestamptz,
    namespace  text,
    name       text,
    parent     text[] COLLATE "C",
    facets     jsonb NOT NULL DEFAULT '{}',
    first_read timestamptz,  -- the rest is for history
    last_read  timestamptz,
    is_written boolean,
    facet_id   uuid,  -- a facet that has the content, once that has been laid out afresh
    PRIMARY KEY (kind, id)
) WITH (fillfactor = 50);
CREATE TABLE store.confirmed_tests (
    dataset_id uuid NOT NULL,
    test_id    uuid NOT NULL,
    run_id     uuid,
    stamp      text COLLATE "C" NOT NULL,
    result     jsonb,
    due_at     timestamptz NOT NULL,
    PRIMARY KEY (dataset_id, test_id, due_at)
) WITH (fillfactor = 50);
