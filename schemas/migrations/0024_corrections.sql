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
