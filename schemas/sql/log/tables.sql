-- The log: each event as it was sent. Everything else can be derived from it again.
--
-- Ids are hashes that the workers compute, so nothing is looked up, no index holds users' text, and there are no
-- foreign keys to check.

-- The id of a job or dataset, as the workers compute it.
CREATE FUNCTION store.name_id(namespace text, name text) RETURNS uuid STABLE PARALLEL SAFE
RETURN left(encode(sha256(convert_to(namespace, 'UTF8') || '\x00'::bytea || convert_to(name, 'UTF8')), 'hex'), 32)::uuid;

-- It exists only to be locked. An advisory lock would do, but any role that can connect could take that.
CREATE VIEW store.write_lock AS SELECT;

-- The payloads of one producer in one batch, end to end, so that Postgres compresses each against its neighbours. A
-- payload that is longer than `store.pack_size()` goes on in the packs with the next ids.
CREATE TABLE store.packs (
    id          bigint PRIMARY KEY,
    has_garbage boolean NOT NULL DEFAULT false,  -- of deleted events, until `store.scrub_packs` blanks it
    is_open     boolean NOT NULL DEFAULT false,  -- it is small, so that small batches add to it
    used        int4multirange NOT NULL,         -- the bytes of events that are stored
    kafka_topic text NOT NULL,
    producer    text,
    facet_names text[] NOT NULL,
    payloads    bytea NOT NULL
);
CREATE INDEX packs_with_garbage ON store.packs (id) WHERE has_garbage;
CREATE INDEX packs_that_are_open ON store.packs (hashtext(coalesce(producer, ''))) WHERE is_open;
CREATE SEQUENCE store.pack_ids INCREMENT 1048576;  -- each value begins the ids of one batch

CREATE TABLE store.events (
    id              uuid PRIMARY KEY,
    run_id          uuid,
    job_id          uuid,
    event_time      timestamptz NOT NULL,
    received_at     timestamptz NOT NULL,
    kafka_offset    bigint NOT NULL,
    pack_id         bigint NOT NULL,
    start           integer NOT NULL,  -- of its payload in the pack, from 0
    length          integer NOT NULL,
    kafka_partition integer NOT NULL,
    has_tags        boolean NOT NULL,  -- its run has a `tags` facet of the right shape
    event_type      text,
    warnings        text[],            -- null for none, like the next two
    failed_tests    text[],
    run_facets      integer[],         -- their places in `facet_names`, then their starts in the payload, then their lengths
    statement_id    uuid               -- of its job's `sql` facet
);
CREATE INDEX events_by_run ON store.events (run_id);
CREATE INDEX events_by_time ON store.events (event_time);
CREATE INDEX events_without_run ON store.events (job_id) WHERE run_id IS NULL;
CREATE INDEX events_with_sql ON store.events (run_id, event_time) WHERE statement_id IS NOT NULL;
CREATE INDEX events_that_failed ON store.events (event_time) INCLUDE (job_id) WHERE event_type IN ('FAIL', 'ABORT');

-- The sum of these rows is the number of events. Each backend has its own, so none waits for another.
CREATE TABLE store.event_counts (
    quarter       timestamptz NOT NULL,  -- of an hour, so that a day in any time zone is a whole number of them
    namespace_key bigint NOT NULL,       -- the job's; 0 for none
    count         bigint NOT NULL,
    backend       integer NOT NULL,
    event_type    text NOT NULL,         -- empty for none
    PRIMARY KEY (quarter, namespace_key, backend, event_type)
) WITH (fillfactor = 70);

CREATE FUNCTION store.start_of(length interval, moment timestamptz) RETURNS timestamptz IMMUTABLE PARALLEL SAFE
RETURN date_bin(length, moment, '0001-01-01 00:00Z');

-- The argument is 1 or -1.
CREATE FUNCTION store.count_changed_events() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO store.event_counts AS c (quarter, namespace_key, event_type, count, backend)
    SELECT quarter, coalesce((SELECT namespace_key FROM store.jobs WHERE id = job_id), 0), coalesce(event_type, ''),
           sum(count) * TG_ARGV[0]::integer, pg_backend_pid()
    FROM (SELECT store.start_of('15 minutes', event_time) AS quarter, job_id, event_type, count(*) FROM changed GROUP BY 1, 2, 3) AS of_job
    GROUP BY 1, 2, 3
    ON CONFLICT (quarter, namespace_key, backend, event_type) DO UPDATE SET count = c.count + excluded.count;
    RETURN NULL;
END $$;
CREATE TRIGGER count_inserted AFTER INSERT ON store.events REFERENCING NEW TABLE AS changed EXECUTE FUNCTION store.count_changed_events('1');
CREATE TRIGGER count_deleted AFTER DELETE ON store.events REFERENCING OLD TABLE AS changed EXECUTE FUNCTION store.count_changed_events('-1');

CREATE TABLE store.dead_letters (
    id              uuid PRIMARY KEY,
    received_at     timestamptz NOT NULL DEFAULT now(),
    replayed_at     timestamptz,
    kafka_offset    bigint NOT NULL,
    kafka_partition integer NOT NULL,
    element         integer,
    kafka_topic     text NOT NULL,
    reason          text NOT NULL,
    detail          text NOT NULL,
    target          text,
    key             bytea,
    value           bytea NOT NULL,
    header_names    text[] NOT NULL,
    header_values   bytea[] NOT NULL
);
CREATE INDEX dead_letters_by_time ON store.dead_letters (received_at);

DO $$
BEGIN
    ALTER TABLE store.packs ALTER payloads SET COMPRESSION lz4;
    ALTER TABLE store.dead_letters ALTER value SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;  -- a build without lz4 keeps the slower default
END $$;
