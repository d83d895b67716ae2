WITH others AS (DELETE FROM store.pruner RETURNING horizon), leftovers AS (DELETE FROM store.unused_facets)
INSERT INTO store.pruner SELECT $1, greatest(max(horizon), $2, '-infinity') FROM others
