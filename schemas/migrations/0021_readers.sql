-- Readers can be limited to some namespaces.

CREATE TABLE store.reader_limits (
    role     regrole PRIMARY KEY,
    patterns text[] NOT NULL,
    regex    text NOT NULL  -- the same, ready to match
);
