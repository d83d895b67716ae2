-- What `ingester delete` keeps between its steps. Both tables are empty once it has ended.

-- The events that have left the log, and may still have traces elsewhere.
CREATE TABLE store.deleted_events (
    id         uuid PRIMARY KEY,
    job_id     uuid,
    event_time timestamptz NOT NULL
);

CREATE TYPE store.trace AS ENUM (
    'run',       -- it has other events, from which its facts must be derived again
    'job',       -- likewise for its rows among those that runs share
    'dataset',
    'name',      -- a dataset's, which goes unless something still mentions it
    'content');  -- a schema, likewise

-- What those events had a part in.
CREATE TABLE store.traces (
    kind store.trace NOT NULL,
    id   uuid NOT NULL,
    PRIMARY KEY (kind, id)
);

-- What a site says of its datasets, jobs and edges.

-- As `ingester annotations apply` stored them; `ingester.model.annotations.Entry` explains the columns. No event can bring them back.
CREATE TABLE store.annotations (
    kind         text NOT NULL,
    position     integer NOT NULL,
    namespace    text,
    name         text,
    source       text[],
    target       text[],
    owners       text[],
    fields       text[],
    tags         text[],
    description  text,
    expect_every text,
    hidden       boolean,
    dashboard    boolean,
    file_id      uuid NOT NULL,  -- a hash of them all
    added_at     timestamptz,    -- of an edge: by the first of the files that have had it since
    source_id    uuid,           -- the ends of an added edge, which keep their rows of `datasets`
    target_id    uuid,
    PRIMARY KEY (kind, position)
);
CREATE INDEX annotations_by_source ON store.annotations (source_id) WHERE source_id IS NOT NULL;
CREATE INDEX annotations_by_target ON store.annotations (target_id) WHERE target_id IS NOT NULL;

-- What they come to for each node and job that any matches. The projector writes this table and the next.
CREATE TABLE store.annotated (
    id               uuid NOT NULL,
    of_job           boolean NOT NULL,
    owners           text[] NOT NULL,
    tag_fields       text[] NOT NULL,  -- null for the whole dataset
    tag_keys         text[] NOT NULL,
    tag_values       text[] NOT NULL,
    description_from integer,          -- the position of an entry
    expect_every     text,
    is_hidden        boolean NOT NULL,
    is_dashboard     boolean NOT NULL,
    PRIMARY KEY (id, of_job)
);
CREATE INDEX annotated_by_description ON store.annotated (of_job, description_from) WHERE description_from IS NOT NULL;
CREATE INDEX annotated_as_hidden ON store.annotated (id, of_job) WHERE is_hidden;

CREATE TABLE store.hidden_edges (
    target_node uuid NOT NULL,
    source_node uuid NOT NULL,
    PRIMARY KEY (target_node, source_node)
);

-- An added edge is a row of `outputs` with this `job_node`, and no job version.
CREATE FUNCTION store.site_id() RETURNS uuid IMMUTABLE PARALLEL SAFE RETURN 'ffffffff-ffff-ffff-ffff-ffffffffffff'::uuid;
CREATE INDEX outputs_of_the_site ON store.outputs (version_id) WHERE job_node = store.site_id();
