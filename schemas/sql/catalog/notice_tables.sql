-- What has gone out about incidents. It outlives a rebuild, since an incident keeps its id.

-- Which worker does a job that only one may do. A row, unlike a session's lock, holds behind a pooler.
CREATE TABLE store.leases (
    name   text PRIMARY KEY,
    holder uuid NOT NULL,
    until  timestamptz NOT NULL
) WITH (fillfactor = 20);

-- Each incident that a target has been told of, or may be. `ingester.model.notices.Notice` explains the columns.
CREATE TABLE store.notices (
    incident_id uuid PRIMARY KEY,
    is_open     boolean NOT NULL,
    noticed_at  timestamptz NOT NULL,
    story       jsonb
);

-- Who has been told that an incident is open, and not yet that it has closed.
CREATE TABLE store.deliveries (
    incident_id uuid NOT NULL REFERENCES store.notices ON DELETE CASCADE,
    target      text NOT NULL,
    told_at     timestamptz,  -- null while it is not known whether the message arrived
    PRIMARY KEY (incident_id, target)
);
