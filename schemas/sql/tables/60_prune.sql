-- What a prune keeps between its steps.

-- The one prune that may go on. A later one takes over.
CREATE TABLE store.pruner (id uuid PRIMARY KEY);

-- Facets that nothing used when a prune looked.
CREATE TABLE store.unused_facets (pruner uuid, id uuid, PRIMARY KEY (pruner, id));
