-- The graph, and what facets have said over time. These tables grow with what is distinct, not with history,
-- and none needs a row of `events`, `runs` or `facets` to stay. A `run_id` here may outlive its run.

-- In a key, in place of a job, dataset or test.
CREATE FUNCTION store.nobody() RETURNS uuid IMMUTABLE PARALLEL SAFE
RETURN '00000000-0000-0000-0000-000000000000'::uuid;

-- Stands for a field's name in an index.
CREATE FUNCTION store.field_key(field text) RETURNS integer IMMUTABLE PARALLEL SAFE
RETURN coalesce(hashtext(field), 0);

-- A flow is a set of inputs and outputs that one run or job event of a job had. It stands for an edge from each
-- input to each output. Which flows exist depends on the order of events; the edges that they add up to do not.
CREATE TABLE store.flows (
    id        uuid PRIMARY KEY,
    job_id    uuid NOT NULL,
    digest    bigint NOT NULL,  -- of its datasets
    last_seen timestamptz NOT NULL,
    run_id    uuid,             -- of a wide flow: the run that gave `last_seen`, which may add datasets to it
    UNIQUE (digest, job_id)
) WITH (fillfactor = 50);
CREATE INDEX flows_by_run ON store.flows (run_id, job_id) WHERE run_id IS NOT NULL;

CREATE TABLE store.flow_datasets (
    flow_id    uuid NOT NULL,
    dataset_id uuid NOT NULL,
    is_output  boolean NOT NULL,
    PRIMARY KEY (flow_id, is_output, dataset_id)
);
CREATE INDEX flow_datasets_by_dataset ON store.flow_datasets (dataset_id, is_output);

-- A note says when a facet with one content was first and last sent. The content becomes rows of `fields`,
-- `column_edges`, `stated_edges` or `aliases` only when the note is new, so delete those with their note.
CREATE TABLE store.facet_history (
    id         uuid PRIMARY KEY,
    dataset_id uuid NOT NULL,  -- nobody, for a job's `lineage`
    job_id     uuid NOT NULL,  -- nobody, unless the facet gives edges and came with the job or its output
    content_id uuid NOT NULL,
    first_seen timestamptz NOT NULL,
    last_seen  timestamptz NOT NULL,
    facet      text,           -- its name; set by the transaction that adds the note
    detail     jsonb           -- of a lifecycle change
) WITH (fillfactor = 50);
CREATE INDEX facet_history_by_dataset ON store.facet_history (dataset_id);
CREATE INDEX facet_history_by_content ON store.facet_history (content_id);

CREATE TABLE store.column_edges (
    history_id      uuid NOT NULL,
    job_id       uuid NOT NULL,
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

-- From the explicit `lineage` facet. Each target also has a row whose source is nobody.
CREATE TABLE store.stated_edges (
    history_id   uuid NOT NULL,
    job_id    uuid NOT NULL,
    source_id uuid NOT NULL,
    target_id uuid NOT NULL,
    PRIMARY KEY (history_id, target_id, source_id)
);
CREATE INDEX stated_edges_by_source ON store.stated_edges (source_id) WHERE source_id <> store.nobody();
CREATE INDEX stated_edges_by_target ON store.stated_edges (target_id, job_id);
