-- Which names are one dataset.

CREATE TABLE store.aliases (
    dataset_id uuid NOT NULL,
    alias_id   uuid NOT NULL,
    type_key   bigint NOT NULL,
    type       text NOT NULL,
    PRIMARY KEY (dataset_id, alias_id, type_key)
);
CREATE INDEX aliases_by_alias ON store.aliases (alias_id);

-- Derived from `aliases` by `store.name_nodes`. A dataset with no row is a node of the graph under its own name.
CREATE TABLE store.nodes (
    dataset_id uuid PRIMARY KEY,
    node_id    uuid NOT NULL  -- the row of `datasets` that has its canonical name
);
CREATE INDEX nodes_by_node ON store.nodes (node_id);

-- Nodes that walks pass through without showing them.
CREATE TABLE store.temporary_nodes (node_id uuid PRIMARY KEY);

-- The canonical name of a job, where a site's rule gives it another. `node_id` is the id of that name.
CREATE TABLE store.job_nodes (
    job_id    uuid PRIMARY KEY,
    node_id   uuid NOT NULL,
    namespace text NOT NULL,
    name      text NOT NULL
);
CREATE INDEX job_nodes_by_node ON store.job_nodes (node_id);
