-- Which names are one dataset or job. All but `name_rules` and `aliases` is derived by `store.rename_all`.

-- A site's rules, as `ingester names apply` stored them. No event can bring them back.
CREATE TABLE store.name_rules (
    kind            text NOT NULL,     -- dataset or job
    position        integer NOT NULL,  -- among those of its kind, from 1
    namespace       text,
    name            text,
    to_namespace    text,
    to_name         text,
    temporary       boolean NOT NULL,
    case_sensitive  boolean NOT NULL,
    namespace_regex text NOT NULL,     -- the two patterns in Postgres's dialect, anchored
    name_regex      text NOT NULL,
    PRIMARY KEY (kind, position)
);

CREATE TABLE store.aliases (
    dataset_id uuid NOT NULL,
    alias_id   uuid NOT NULL,
    type_key   bigint NOT NULL,
    type       text NOT NULL,
    PRIMARY KEY (dataset_id, alias_id, type_key)
);
CREATE INDEX aliases_by_alias ON store.aliases (alias_id);

-- What the rules and the table of stores make of each name that was sent.
CREATE TABLE store.spellings (
    dataset_id       uuid PRIMARY KEY,
    key              uuid NOT NULL,     -- the same for all spellings of one name
    whole            uuid NOT NULL,     -- of a partition or glob, the key of the folder above; else `key`
    ruled_id         uuid NOT NULL,     -- the id of `ruled_namespace` and `ruled_name`
    rule             integer,
    rooted           boolean NOT NULL,  -- whether `normal_name` keeps a leading slash
    temporary        boolean NOT NULL,
    case_sensitive   boolean NOT NULL,
    ruled_namespace  text NOT NULL,     -- as sent, unless the rule gives another
    ruled_name       text NOT NULL,
    normal_namespace text NOT NULL,     -- the normal form of the whole
    normal_name      text NOT NULL
);
CREATE INDEX spellings_by_key ON store.spellings (key);
CREATE INDEX spellings_by_whole ON store.spellings (whole, rooted, ruled_id);

-- `aliases` between keys rather than names: the whole `claimant` claims the key `place`. The lowest tier counts.
--   1  `source` is a TABLE alias of the place, and is the claimant.
--   2  The place is a LOCATION of `source`. The claimant is the source's table, or else its whole.
--   3  The same for the folder above a partition that is a LOCATION of `source`, or is `source` and has a table.
CREATE TABLE store.name_claims (
    place    uuid NOT NULL,
    source   uuid NOT NULL,
    claimant uuid NOT NULL,
    tier     integer NOT NULL,
    PRIMARY KEY (source, tier, place)
);
CREATE INDEX name_claims_by_place ON store.name_claims (place, tier, claimant);

-- A dataset with no row is a node of the graph under its own name.
CREATE TABLE store.nodes (
    dataset_id uuid PRIMARY KEY,
    node_id    uuid NOT NULL  -- the row of `datasets` that has its canonical name; see `store.coined_id`
);
CREATE INDEX nodes_by_node ON store.nodes (node_id);

-- Nodes that walks pass through without showing them.
CREATE TABLE store.temporary_nodes (node_id uuid PRIMARY KEY);

-- Nodes whose fields differ by letter case, whatever their store.
CREATE TABLE store.case_sensitive_nodes (node_id uuid PRIMARY KEY);

-- The canonical name of a job, where a site's rule gives it another. `node_id` is the id of that name.
CREATE TABLE store.job_nodes (
    job_id    uuid PRIMARY KEY,
    node_id   uuid NOT NULL,
    namespace text NOT NULL,
    name      text NOT NULL
);
CREATE INDEX job_nodes_by_node ON store.job_nodes (node_id);
