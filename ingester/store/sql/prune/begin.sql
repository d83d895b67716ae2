WITH others AS (DELETE FROM store.pruner), leftovers AS (DELETE FROM store.unused_facets)
INSERT INTO store.pruner VALUES ($1)
