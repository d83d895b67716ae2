-- The roles that `ingester grant --namespace` has limited. A role with no row here may read everything.
CREATE TABLE store.reader_limits (
    role     regrole PRIMARY KEY,
    patterns text[] NOT NULL,
    regex    text NOT NULL  -- the same, ready to match
);
