-- What this database knows of its archive.

-- With a row here, a prune removes only what `archived` lists.
CREATE TABLE store.archive (
    is_only     boolean PRIMARY KEY DEFAULT true CHECK (is_only),
    place       text NOT NULL,
    table_id    uuid,         -- of its table of events, so that an empty folder or another archive is not taken for it
    versions    bigint[],     -- of its tables, so that one which has gone back is noticed
    cutoff      timestamptz,  -- of the last run that finished,
    finished_at timestamptz,  -- and when that was
    waived_for  uuid,         -- the prune that was told to remove what the archive lacks
    deleting    jsonb,        -- what `ingester delete` has yet to remove from the archive
    rederiving  uuid[],       -- the runs whose events there have been changed, and whose other rows may not show it yet
    edited_days date[]        -- the first and last day of those events
);

-- The runs that the archive has whole, as long as they have this many events. With a count of 0, an event of no run.
CREATE TABLE store.archived (id uuid PRIMARY KEY, event_count bigint NOT NULL);

-- It exists only to be locked, by whoever changes the archive.
CREATE VIEW store.archive_lock AS SELECT;
