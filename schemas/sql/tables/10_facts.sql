-- The physical tables. People query schema `lineage`; these may change with any migration.
--
-- Ids are hashes that the workers compute, so nothing is looked up, no index holds users' text, and there
-- are no foreign keys to check.
--
-- A `facets` column maps a facet's name to its winner: the stamp of the latest event that carried it (time,
-- rank, event id), then the id of the body. Winners are fixed-width text, and the greater one is the later.
--
-- A row of `facets` is referred to from two kinds of place only: `events.facet_ids`, and the winners in the
-- `facets` column of `runs`, `run_datasets`, `jobs` and `datasets`. Every other table copies what it needs.
--
-- Events and facets may also be in periods: see `86_periods.sql`.

CREATE FUNCTION store.facet_id(winner text) RETURNS uuid
    IMMUTABLE PARALLEL SAFE RETURN substr(winner, 61)::uuid;

CREATE FUNCTION store.won_at(winner text) RETURNS timestamptz
    STABLE PARALLEL SAFE RETURN substr(winner, 1, 27)::timestamptz;

-- The id of a job or dataset, as the workers compute it.
CREATE FUNCTION store.name_id(namespace text, name text) RETURNS uuid STABLE PARALLEL SAFE
RETURN left(encode(sha256(convert_to(namespace, 'UTF8') || '\x00'::bytea || convert_to(name, 'UTF8')), 'hex'), 32)::uuid;

-- It exists only to be locked. An advisory lock would do, but any role that can connect could take that.
CREATE VIEW store.write_lock AS SELECT;

CREATE TABLE store.facets (
    id      uuid PRIMARY KEY,
    deleted boolean NOT NULL,
    place   text NOT NULL,  -- run, job, dataset, input or output
    name    text NOT NULL,
    normal  jsonb,          -- the typed values of a standard facet that has the right shape
    body    jsonb NOT NULL,
    fields_id uuid GENERATED ALWAYS AS (  -- of a schema: its rows in `fields`
        CASE WHEN name = 'schema' THEN (normal ->> 'content')::uuid END) STORED
);
CREATE INDEX facets_by_fields ON store.facets (fields_id) WHERE fields_id IS NOT NULL;

CREATE TABLE store.events (
    id              uuid PRIMARY KEY,
    event_time      timestamptz NOT NULL,
    received_at     timestamptz NOT NULL DEFAULT now(),
    written_in      xid8 NOT NULL DEFAULT pg_current_xact_id(),  -- tells a prune what is new
    kafka_offset    bigint NOT NULL,
    kafka_partition integer NOT NULL,
    run_id          uuid,
    job_id          uuid,
    event_type      text,
    kafka_topic     text NOT NULL,
    producer        text,
    warnings        text[] NOT NULL,
    facet_ids       uuid[] NOT NULL,
    skeleton        text NOT NULL,  -- the payload, with chr(1) in place of each of `facet_ids`
    -- The payload must be readable as jsonb. Only a number with an exponent or very many digits can fail.
    CONSTRAINT payload_is_jsonb CHECK (
        CASE WHEN octet_length(skeleton) > 16000 OR skeleton LIKE '%E+%' OR skeleton LIKE '%E-%'
             THEN replace(skeleton, chr(1), '0')::jsonb IS NOT NULL
             ELSE true END
    )
);
CREATE INDEX events_by_run ON store.events (run_id);
CREATE INDEX events_by_transaction ON store.events (written_in);
CREATE INDEX events_without_run ON store.events (job_id) WHERE run_id IS NULL;

CREATE TABLE store.runs (
    id             uuid PRIMARY KEY,
    job_id         uuid NOT NULL,
    first_event_at timestamptz NOT NULL,
    last_event_at  timestamptz NOT NULL,
    started_at     timestamptz,
    ended_at       timestamptz,
    event_count    bigint NOT NULL,
    types          smallint NOT NULL,  -- bits, from the lowest: OTHER, START, RUNNING, COMPLETE, ABORT, FAIL
    job_conflict   boolean NOT NULL,
    parent_run_id  uuid,
    root_run_id    uuid,
    first_stamp    text COLLATE "C" NOT NULL,  -- of the event that gave `job_id`
    facets         jsonb NOT NULL,
    is_spark       boolean NOT NULL DEFAULT false,  -- it repeats START within one attempt
    has_datasets   boolean NOT NULL DEFAULT false,
    nominal_start  timestamptz,
    nominal_end    timestamptz
) WITH (fillfactor = 85);
CREATE INDEX runs_by_job ON store.runs (job_id, first_event_at);
CREATE INDEX runs_by_parent ON store.runs (parent_run_id, job_id, first_event_at) WHERE parent_run_id IS NOT NULL;
CREATE INDEX runs_of_several_jobs ON store.runs (id) WHERE job_conflict;

CREATE TABLE store.run_datasets (
    run_id     uuid NOT NULL,
    dataset_id uuid NOT NULL,
    job_id     uuid NOT NULL,
    first_seen timestamptz NOT NULL,
    last_seen  timestamptz NOT NULL,
    lifecycle  smallint NOT NULL,  -- of an output: the changes among `run_evidence.traits`
    is_output  boolean NOT NULL,
    facets     jsonb NOT NULL,
    -- The rest is for outputs. Of several schemas the latest counts, but one with types beats one without.
    schema_rank smallint,  -- the rank of the event that carried the schema, plus 8 if it has types
    schema_at   timestamptz,
    schema_id   uuid,      -- its row of `facet_history`
    version     text COLLATE "C",  -- the time and rank of the latest event that gave one, then the version
    PRIMARY KEY (run_id, is_output, dataset_id, job_id)
) WITH (fillfactor = 90);
CREATE INDEX run_datasets_by_dataset ON store.run_datasets (dataset_id, is_output, first_seen);

-- What `run_datasets` does not say of a run and a dataset, where there is any such thing. A job event stands in for a run
-- under its own id, and a facet that comes with no job under a hash of its event's id and its dataset's.
CREATE TABLE store.run_evidence (
    run_id      uuid NOT NULL,
    dataset_id  uuid NOT NULL,
    job_id      uuid NOT NULL,
    declared_at timestamptz,        -- the time of the event, if it stands in for a run
    traits      smallint NOT NULL,  -- the bits of `ingester.model.traits`
    is_output   boolean NOT NULL,
    is_listed   boolean NOT NULL,   -- it had a row of `run_datasets` too, when this one was added
    claims      uuid[] NOT NULL,    -- sorted: the rows of `facet_history` that name its sources
    PRIMARY KEY (run_id, is_output, dataset_id, job_id)
) WITH (fillfactor = 90);
CREATE INDEX run_evidence_by_dataset ON store.run_evidence (dataset_id) WHERE NOT is_listed;
CREATE INDEX run_evidence_by_time ON store.run_evidence (declared_at) WHERE declared_at IS NOT NULL;

-- Rows rather than an array, so that a streaming run's millionth version costs what its first did.
CREATE TABLE store.run_versions (
    run_id     uuid NOT NULL,
    dataset_id uuid NOT NULL,
    job_id     uuid NOT NULL,
    version_id uuid NOT NULL,
    is_output  boolean NOT NULL,
    version    text NOT NULL,
    PRIMARY KEY (run_id, is_output, dataset_id, job_id, version_id)
);
CREATE INDEX run_versions_written ON store.run_versions (version_id, dataset_id) WHERE is_output;

-- The next three are updated all day. The free space lets Postgres do that without touching an index.
-- So does indexing a generated column, which seldom changes, rather than an expression on `facets`.
CREATE TABLE store.jobs (
    id         uuid PRIMARY KEY,
    first_seen timestamptz NOT NULL,
    last_seen  timestamptz NOT NULL,
    namespace  text NOT NULL,
    name       text NOT NULL,
    parent     text[] COLLATE "C",  -- a stamp, then the parent's namespace and name
    facets     jsonb NOT NULL,
    documentation_id uuid GENERATED ALWAYS AS (store.facet_id(facets ->> 'documentation')) STORED
) WITH (fillfactor = 50);
CREATE INDEX jobs_by_name ON store.jobs USING hash (name);
CREATE INDEX jobs_by_documentation ON store.jobs (documentation_id) WHERE documentation_id IS NOT NULL;

CREATE TABLE store.datasets (
    id         uuid PRIMARY KEY,
    first_seen timestamptz,  -- null if it is only an alias, or an end of an edge that a facet gave
    last_seen  timestamptz,
    namespace  text NOT NULL,
    name       text NOT NULL,
    facets     jsonb NOT NULL,
    documentation_id uuid GENERATED ALWAYS AS (store.facet_id(facets ->> 'documentation')) STORED,
    schema_id        uuid GENERATED ALWAYS AS (store.facet_id(facets ->> 'schema')) STORED,
    pruned_write_at  timestamptz,  -- the end of its last successful write among the runs that format 2 pruned
    pruned_version   text          -- and the version that this gave it
) WITH (fillfactor = 50);
CREATE INDEX datasets_by_name ON store.datasets USING hash (name);
CREATE INDEX datasets_by_documentation ON store.datasets (documentation_id) WHERE documentation_id IS NOT NULL;
CREATE INDEX datasets_by_schema ON store.datasets (schema_id) WHERE schema_id IS NOT NULL;

CREATE TABLE store.job_edges (
    job_id     uuid NOT NULL,
    dataset_id uuid NOT NULL,
    first_seen timestamptz NOT NULL,
    last_seen  timestamptz NOT NULL,
    is_output  boolean NOT NULL,
    PRIMARY KEY (job_id, is_output, dataset_id)
) WITH (fillfactor = 50);
CREATE INDEX job_edges_by_dataset ON store.job_edges (dataset_id);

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
    ALTER TABLE store.facets ALTER body SET COMPRESSION lz4, ALTER normal SET COMPRESSION lz4;
    ALTER TABLE store.events ALTER skeleton SET COMPRESSION lz4;
    ALTER TABLE store.dead_letters ALTER value SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;  -- a build without lz4 keeps the slower default
END $$;
