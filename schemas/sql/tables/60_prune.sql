-- What a prune keeps between its steps.

-- The one prune that may go on. A later one takes over. No event at or after `horizon` has ever been pruned.
CREATE TABLE store.pruner (id uuid PRIMARY KEY, horizon timestamptz NOT NULL DEFAULT now());

-- Facets that nothing used when a prune looked.
CREATE TABLE store.unused_facets (pruner uuid, id uuid, PRIMARY KEY (pruner, id));
