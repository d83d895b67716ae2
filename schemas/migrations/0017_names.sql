-- Spellings and a site's rules. `store.rename_all` fills these tables.

CREATE TABLE store.name_rules (
    kind            text NOT NULL,
    position        integer NOT NULL,
    namespace       text,
    name            text,
    to_namespace    text,
    to_name         text,
    temporary       boolean NOT NULL,
    case_sensitive  boolean NOT NULL,
    namespace_regex text NOT NULL,
    name_regex      text NOT NULL,
    PRIMARY KEY (kind, position)
);

CREATE TABLE store.spellings (
    dataset_id       uuid PRIMARY KEY,
    key              uuid NOT NULL,
    whole            uuid NOT NULL,
    ruled_id         uuid NOT NULL,
    rule             integer,
    rooted           boolean NOT NULL,
    temporary        boolean NOT NULL,
    case_sensitive   boolean NOT NULL,
    ruled_namespace  text NOT NULL,
    ruled_name       text NOT NULL,
    normal_namespace text NOT NULL,
    normal_name      text NOT NULL
);
CREATE INDEX spellings_by_key ON store.spellings (key);
CREATE INDEX spellings_by_whole ON store.spellings (whole, rooted, ruled_id);

CREATE TABLE store.name_claims (
    place    uuid NOT NULL,
    source   uuid NOT NULL,
    claimant uuid NOT NULL,
    tier     integer NOT NULL,
    PRIMARY KEY (source, tier, place)
);
CREATE INDEX name_claims_by_place ON store.name_claims (place, tier, claimant);

CREATE TABLE store.temporary_nodes (node_id uuid PRIMARY KEY);

CREATE TABLE store.case_sensitive_nodes (node_id uuid PRIMARY KEY);

CREATE TABLE store.job_nodes (
    job_id    uuid PRIMARY KEY,
    node_id   uuid NOT NULL,
    namespace text NOT NULL,
    name      text NOT NULL
);
CREATE INDEX job_nodes_by_node ON store.job_nodes (node_id);

CREATE FUNCTION store.is_beyond_ascii(text text) RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN sign(octet_length(text) - length(text)) = 1;

CREATE INDEX jobs_beyond_ascii ON store.jobs ((true)) WHERE store.is_beyond_ascii(name);
CREATE INDEX datasets_beyond_ascii ON store.datasets ((true)) WHERE store.is_beyond_ascii(name);
CREATE INDEX fields_beyond_ascii ON store.fields ((true)) WHERE store.is_beyond_ascii(field);
CREATE INDEX field_descriptions_beyond_ascii ON store.fields ((true)) WHERE store.is_beyond_ascii(description);
CREATE INDEX descriptions_beyond_ascii ON store.facets ((true))
    WHERE name = 'documentation' AND store.is_beyond_ascii(normal ->> 'description');

DROP INDEX store.facets_that_document;
CREATE INDEX facets_that_document ON store.facets (place, id) WHERE name = 'documentation';

COMMENT ON TYPE lineage.match IS 'A dataset, column or job. `rank` is 1 for the whole name, 2 for its last part, 3 for any part, 4 for the description, and 5 for a test or its output, a temporary dataset, a single SQL statement or a job with no dataset, unless the whole name matches.';
