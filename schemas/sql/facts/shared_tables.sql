-- The facts that runs share. They grow with what is distinct. A worker adds the row of a job or dataset that is new, and
-- queues the rest; the projector merges that in. `ingester.model.shared` has the twins of these rows.

-- In a key, in place of a job, dataset or test.
CREATE FUNCTION store.nil_id() RETURNS uuid IMMUTABLE PARALLEL SAFE
RETURN '00000000-0000-0000-0000-000000000000'::uuid;

-- Stands for a field's name, in any letter case, in an index. A struct and its members have one key.
CREATE FUNCTION store.field_key(field text) RETURNS integer IMMUTABLE PARALLEL SAFE
RETURN coalesce(hashtext(lower(split_part(field, '.', 1) COLLATE "C")), 0);

-- Stands for a namespace, of any length, in an index.
CREATE FUNCTION store.namespace_key(namespace text) RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN hashtextextended(namespace, 0);

-- The free space in rows that are updated all day lets Postgres do that without touching an index.
CREATE TABLE store.jobs (
    id            uuid PRIMARY KEY,
    first_seen    timestamptz NOT NULL,
    last_seen     timestamptz NOT NULL,
    namespace     text NOT NULL,
    name          text NOT NULL,
    parent        text[] COLLATE "C",            -- a sort key, then the parent's namespace and name
    facets        jsonb NOT NULL DEFAULT '{}',   -- for each: the sort key of the latest event that had it, then its id
    namespace_key bigint GENERATED ALWAYS AS (store.namespace_key(namespace)) STORED,
    integration   text,                          -- these three are copied from its `jobType` facet
    job_type      text,
    processing_type text
) WITH (fillfactor = 70);
CREATE INDEX jobs_by_name ON store.jobs USING hash (name);
CREATE INDEX jobs_by_namespace ON store.jobs (namespace_key, first_seen);

CREATE TABLE store.datasets (
    id              uuid PRIMARY KEY,
    first_seen      timestamptz,  -- null if it is only an alias, or an end of an edge that a facet gave
    last_seen       timestamptz,
    namespace       text NOT NULL,
    name            text NOT NULL,
    facets          jsonb NOT NULL DEFAULT '{}',
    pruned_write_at timestamptz,  -- the end of its last successful write among the runs that format 2 pruned
    pruned_version  text,         -- and the version that this gave it
    namespace_key   bigint GENERATED ALWAYS AS (store.namespace_key(namespace)) STORED
) WITH (fillfactor = 70);
CREATE INDEX datasets_by_name ON store.datasets USING hash (name);
CREATE INDEX datasets_by_namespace ON store.datasets (namespace_key, first_seen);
CREATE INDEX datasets_in_order ON store.datasets (namespace_key, (left(name, 400) COLLATE "C"));

-- What the projector keeps up to date in a row of either.
CREATE TYPE store.named AS (id uuid, first_seen timestamptz, last_seen timestamptz, facets jsonb, parent text[]);

-- The latest facet of each name, for each job and dataset. It is copied from the log when it changes.
CREATE TABLE store.facets (
    owner_id uuid NOT NULL,
    name_key bigint NOT NULL,  -- not generated, or on Postgres 18 a publication would refuse every change
    id       uuid NOT NULL,
    of_job   boolean NOT NULL,
    deleted  boolean NOT NULL,
    name     text NOT NULL,
    normal   jsonb,  -- the typed values of a standard facet that has the right shape, less any that are stored as rows
    body     text NOT NULL,
    PRIMARY KEY (owner_id, of_job, name_key),
    CONSTRAINT facet_key_is_its_names CHECK (name_key = hashtextextended(name, 0))
);
CREATE INDEX facets_that_tag ON store.facets (owner_id) WHERE name = 'tags';

CREATE TABLE store.job_edges (
    job_id     uuid NOT NULL,
    is_output  boolean NOT NULL,
    dataset_id uuid NOT NULL,
    first_seen timestamptz NOT NULL,
    last_seen  timestamptz NOT NULL,
    PRIMARY KEY (job_id, is_output, dataset_id)
) WITH (fillfactor = 50);
CREATE INDEX job_edges_by_dataset ON store.job_edges (dataset_id);

-- When a facet with one content was first and last sent. The content becomes rows of `fields`, `column_edges`,
-- `facet_edges` or `aliases` only when this row is new, so delete those with it.
CREATE TABLE store.facet_history (
    id         uuid PRIMARY KEY,
    dataset_id uuid NOT NULL,  -- nil, for a job's `lineage`
    job_id     uuid NOT NULL,  -- nil, unless the facet gives edges and came with the job or its output
    content_id uuid NOT NULL,
    first_seen timestamptz NOT NULL,
    last_seen  timestamptz NOT NULL,
    facet      text,           -- its name
    detail     jsonb,          -- a lifecycle change, or the aliases that symlinks give
    first_read timestamptz,    -- of a schema: when it came on an input
    last_read  timestamptz,
    is_written boolean NOT NULL DEFAULT false,  -- of a schema: it came on an output, or in a dataset event
    event_id   uuid            -- one that has the content, unless it has been pruned
) WITH (fillfactor = 50);
CREATE INDEX facet_history_by_dataset ON store.facet_history (dataset_id);
CREATE INDEX schemas_by_dataset ON store.facet_history (dataset_id) WHERE facet = 'schema';
CREATE INDEX facet_history_by_content ON store.facet_history (content_id);

CREATE TABLE store.column_edges (
    history_id   uuid NOT NULL,
    position     integer NOT NULL,
    target_id    uuid NOT NULL,
    target_field text,
    source_id    uuid NOT NULL,
    source_field text NOT NULL,
    type         text,
    subtype      text,
    masking      boolean,
    is_stated    boolean NOT NULL,  -- from `lineage` rather than `columnLineage`
    PRIMARY KEY (history_id, position)
);

-- The sources that a facet names for a dataset.
CREATE TABLE store.facet_edges (
    history_id uuid NOT NULL,
    target_id  uuid NOT NULL,
    source_id  uuid NOT NULL,
    evidence   text NOT NULL,  -- lineage, column_lineage or rename
    PRIMARY KEY (history_id, target_id, source_id)
);
CREATE INDEX facet_edges_by_source ON store.facet_edges (source_id);

-- The fields of a schema, shared by every row of `facet_history` that has its content.
CREATE TABLE store.fields (
    content_id  uuid NOT NULL,
    position    integer NOT NULL,
    field       text NOT NULL,
    type        text,
    description text,
    PRIMARY KEY (content_id, position)
);

-- The latest result of each test on a dataset. The nil test holds its latest metrics, and the nil dataset has
-- the tests that name none.
CREATE TABLE store.test_results (
    dataset_id uuid NOT NULL,
    test_id    uuid NOT NULL,
    due_at     timestamptz NOT NULL,  -- -infinity, but one that was dated too far ahead waits in a row of its own
    sort_key   text COLLATE "C" NOT NULL,  -- of metrics, after the time of their capture
    run_id     uuid,
    result     jsonb,
    PRIMARY KEY (dataset_id, test_id, due_at)
) WITH (fillfactor = 50);
CREATE INDEX tests_that_fail ON store.test_results (dataset_id) WHERE result @> '{"success": false}';

DO $$
BEGIN
    ALTER TABLE store.facets ALTER body SET COMPRESSION lz4, ALTER normal SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;
END $$;
