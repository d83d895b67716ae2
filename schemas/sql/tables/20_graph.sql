-- What facets have said over time. These grow with what is distinct.

-- In a key, in place of a job, dataset or test.
CREATE FUNCTION store.nobody() RETURNS uuid IMMUTABLE PARALLEL SAFE
RETURN '00000000-0000-0000-0000-000000000000'::uuid;

-- Stands for a field's name, in any letter case, in an index.
CREATE FUNCTION store.field_key(field text) RETURNS integer IMMUTABLE PARALLEL SAFE
RETURN coalesce(hashtext(lower(field COLLATE "C")), 0);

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

-- The sources that a facet names for a dataset.
CREATE TABLE store.claimed_edges (
    history_id uuid NOT NULL,
    target_id  uuid NOT NULL,
    source_id  uuid NOT NULL,
    evidence   text NOT NULL,  -- lineage, column_lineage or rename
    PRIMARY KEY (history_id, target_id, source_id)
);
CREATE INDEX claimed_edges_by_source ON store.claimed_edges (source_id);
