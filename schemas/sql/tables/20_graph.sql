-- The graph, and what facets have said over time. Only `job_version_runs` grows with history; the rest grow with
-- what is distinct.

-- In a key, in place of a job, dataset or test.
CREATE FUNCTION store.nobody() RETURNS uuid IMMUTABLE PARALLEL SAFE
RETURN '00000000-0000-0000-0000-000000000000'::uuid;

-- Stands for a field's name, in any letter case, in an index.
CREATE FUNCTION store.field_key(field text) RETURNS integer IMMUTABLE PARALLEL SAFE
RETURN coalesce(hashtext(lower(field COLLATE "C")), 0);

-- A job version is one distinct thing that runs of a job have done: which datasets they read and wrote, how, and
-- which facets they sent about the sources. It stands for all the edges of those runs, so a run with 1,000 inputs
-- and 1,000 outputs costs 2,000 rows, and its repetitions none. The job nobody has what came with no job.
--
-- The times and run ids sum up its rows of `job_version_runs`. With no `last_seen`, no run has it any more.
CREATE TABLE store.job_versions (
    id            uuid PRIMARY KEY,
    job_id        uuid NOT NULL,
    digest        bigint NOT NULL,  -- of its rows in `job_version_datasets`
    size          integer NOT NULL,  -- and their number
    has_inputs    boolean NOT NULL,
    is_explicit   boolean NOT NULL,  -- the job's `lineage` facet speaks for the whole run
    first_seen    timestamptz,
    last_seen     timestamptz,
    completed_at  timestamptz,
    open_at       timestamptz,
    declared_at   timestamptz,
    latest_run_id uuid,
    completed_by  uuid,
    open_by       uuid,
    UNIQUE (job_id, digest)
) WITH (fillfactor = 50);

-- The bits of `traits`: 1 DROP, 2 any change not listed here, 4 CREATE, 8 OVERWRITE, 16 RENAME; 32 only a part was
-- written; 64 it is among the inputs or outputs; 128 a `lineage` facet states its sources; 256 it was renamed to
-- something else; 512, on the dataset nobody, the job had a `lineage` facet.
CREATE TABLE store.job_version_datasets (
    version_id uuid NOT NULL,
    dataset_id uuid NOT NULL,
    is_output  boolean NOT NULL,
    traits     smallint NOT NULL,
    claims     uuid[] NOT NULL,  -- sorted: the rows of `facet_history` that name its sources
    PRIMARY KEY (version_id, is_output, dataset_id)
);
-- With the whole key, since a plan that was made while the table was empty may look one row up here.
CREATE INDEX job_version_datasets_by_dataset ON store.job_version_datasets (dataset_id, is_output, version_id);

-- The same claims, to be found from the other end.
CREATE TABLE store.job_version_claims (
    history_id uuid NOT NULL,
    dataset_id uuid NOT NULL,
    version_id uuid NOT NULL,
    PRIMARY KEY (history_id, dataset_id, version_id)
);

-- The version of each run that has datasets, for each job that it names. An event with no run stands in for one.
CREATE TABLE store.job_version_runs (
    run_id     uuid NOT NULL,
    job_id     uuid NOT NULL,
    version_id uuid NOT NULL,
    first_seen timestamptz NOT NULL,
    last_seen  timestamptz NOT NULL,
    at         timestamptz NOT NULL,  -- its end, or else `last_seen`
    status     "char" NOT NULL,       -- open, completed, failed or declared, by its first letter
    PRIMARY KEY (run_id, job_id)
);
CREATE INDEX job_version_runs_by_time ON store.job_version_runs (version_id, status, at, run_id);
CREATE INDEX job_version_runs_trailing ON store.job_version_runs (version_id, last_seen, run_id) WHERE last_seen > at;

-- When a facet with one content was first and last sent. The content becomes rows of `fields`, `column_edges`,
-- `claimed_edges` or `aliases` only when this row is new, so delete those with it.
CREATE TABLE store.facet_history (
    id         uuid PRIMARY KEY,
    dataset_id uuid NOT NULL,  -- nobody, for a job's `lineage`
    job_id     uuid NOT NULL,  -- nobody, unless the facet gives edges and came with the job or its output
    content_id uuid NOT NULL,
    first_seen timestamptz NOT NULL,
    last_seen  timestamptz NOT NULL,
    facet      text,           -- its name; set by the transaction that adds the row
    detail     jsonb,          -- of a lifecycle change
    first_read timestamptz,    -- of a schema: when it came on an input
    last_read  timestamptz,
    is_written boolean NOT NULL DEFAULT false  -- of a schema: it came on an output, or in a dataset event
) WITH (fillfactor = 50);
CREATE INDEX facet_history_by_dataset ON store.facet_history (dataset_id);
CREATE INDEX facet_history_by_content ON store.facet_history (content_id);

CREATE TABLE store.column_edges (
    history_id   uuid NOT NULL,
    source_id    uuid NOT NULL,
    target_id    uuid NOT NULL,
    is_stated    boolean NOT NULL,  -- from `lineage` rather than `columnLineage`
    masking      boolean,
    source_field text NOT NULL,
    target_field text,
    type         text,
    subtype      text,
    position     integer NOT NULL,
    PRIMARY KEY (history_id, position)
);
CREATE INDEX column_edges_by_source ON store.column_edges (source_id, store.field_key(source_field));
CREATE INDEX column_edges_by_target ON store.column_edges (target_id, store.field_key(target_field));

-- The sources that a facet names for a dataset.
CREATE TABLE store.claimed_edges (
    history_id uuid NOT NULL,
    target_id  uuid NOT NULL,
    source_id  uuid NOT NULL,
    evidence   text NOT NULL,  -- lineage, column_lineage or rename
    PRIMARY KEY (history_id, target_id, source_id)
);
CREATE INDEX claimed_edges_by_source ON store.claimed_edges (source_id);
CREATE INDEX renames_by_source ON store.claimed_edges (source_id) WHERE evidence = 'rename';
CREATE INDEX renames_by_target ON store.claimed_edges (target_id) WHERE evidence = 'rename';
