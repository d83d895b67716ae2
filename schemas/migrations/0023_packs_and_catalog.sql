-- Rights fail closed, so the roles that could read everything get a row that says so.

DELETE FROM store.reader_limits WHERE role NOT IN (SELECT oid FROM pg_roles);
ALTER TABLE store.reader_limits
    ALTER role TYPE name USING pg_get_userbyid(role), ALTER patterns DROP NOT NULL, ALTER regex DROP NOT NULL;

INSERT INTO store.reader_limits (role)
SELECT CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END
FROM pg_namespace, aclexplode(nspacl)
WHERE nspname = 'lineage' AND privilege_type = 'USAGE' AND grantee <> nspowner
ON CONFLICT DO NOTHING;

-- The log. Most events are in packs already: see `ahead/`. Those that were packed beside one that has since been
-- pruned or masked are packed again.

SET LOCAL jit = off;
SET LOCAL work_mem = '64MB';

WITH outdated AS MATERIALIZED (
    SELECT DISTINCT pack_id >> 20 AS portion FROM store.packed_events p WHERE NOT EXISTS (SELECT FROM store.unpacked_events WHERE id = p.id)
), gone AS (DELETE FROM store.packed_events WHERE pack_id >> 20 IN (TABLE outdated))
DELETE FROM store.packs WHERE id >> 20 IN (TABLE outdated);

SELECT store.pack_events(array_agg(id))
FROM (SELECT id, row_number() OVER (ORDER BY event_time) / 2000 AS portion FROM store.unpacked_events u
      WHERE NOT EXISTS (SELECT FROM store.packed_events WHERE id = u.id)) AS missing
GROUP BY portion;

-- The tables that are made again step aside, with their indexes.
DO $$
DECLARE
    old record;
BEGIN
    FOR old IN SELECT oid::regclass AS relation, relname FROM pg_class c, unnest('{events, event_counts, facets, runs, run_datasets,
                   job_edges, column_edges, test_results}'::text[]) AS name, to_regclass('store.' || name) AS wanted
               WHERE c.oid = wanted OR c.oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = wanted) LOOP
        EXECUTE format('ALTER TABLE %s RENAME TO %I', old.relation, 'old_' || old.relname);
    END LOOP;
END $$;

ALTER TABLE store.packed_events RENAME TO events;
ALTER INDEX store.packed_events_pkey RENAME TO events_pkey;
ALTER INDEX store.packed_events_by_run RENAME TO events_by_run;
ALTER INDEX store.packed_events_by_time RENAME TO events_by_time;
ALTER INDEX store.packed_events_without_run RENAME TO events_without_run;
ALTER INDEX store.packed_events_that_failed RENAME TO events_that_failed;

CREATE TABLE store.event_counts (
    quarter       timestamptz NOT NULL,
    namespace_key bigint NOT NULL,
    count         bigint NOT NULL,
    backend       integer NOT NULL,
    event_type    text NOT NULL,
    PRIMARY KEY (quarter, namespace_key, backend, event_type)
) WITH (fillfactor = 70);
INSERT INTO store.event_counts
SELECT store.start_of('15 minutes', event_time), coalesce(namespace_key, 0), count(*), 0, coalesce(event_type, '')
FROM store.events LEFT JOIN store.jobs j ON j.id = job_id GROUP BY 1, 2, 5;

CREATE OR REPLACE FUNCTION store.count_changed_events() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO store.event_counts AS c (quarter, namespace_key, event_type, count, backend)
    SELECT quarter, coalesce((SELECT namespace_key FROM store.jobs WHERE id = job_id), 0), coalesce(event_type, ''),
           sum(count) * TG_ARGV[0]::integer, pg_backend_pid()
    FROM (SELECT store.start_of('15 minutes', event_time) AS quarter, job_id, event_type, count(*) FROM changed GROUP BY 1, 2, 3) AS of_job
    GROUP BY 1, 2, 3
    ON CONFLICT (quarter, namespace_key, backend, event_type) DO UPDATE SET count = c.count + excluded.count;
    RETURN NULL;
END $$;
CREATE TRIGGER count_inserted AFTER INSERT ON store.events REFERENCING NEW TABLE AS changed EXECUTE FUNCTION store.count_changed_events('1');
CREATE TRIGGER count_deleted AFTER DELETE ON store.events REFERENCING OLD TABLE AS changed EXECUTE FUNCTION store.count_changed_events('-1');

-- Facts. A value of an old `facets` column is a sort key and then a facet's id.

CREATE FUNCTION store.time_of(sort_key text) RETURNS timestamptz STABLE PARALLEL SAFE RETURN left(sort_key, 27)::timestamptz;

CREATE FUNCTION store.packed_key(sort_key text) RETURNS bytea IMMUTABLE RETURN decode(translate(left(sort_key, 60), 'Z-T:.', '0'), 'hex');

CREATE TABLE store.runs (
    id             uuid PRIMARY KEY,
    job_id         uuid NOT NULL,
    first_event_at timestamptz NOT NULL,
    last_event_at  timestamptz NOT NULL,
    started_at     timestamptz,
    ended_at       timestamptz,
    event_count    bigint NOT NULL,
    nominal_start  timestamptz,
    nominal_end    timestamptz,
    parent_run_id  uuid,
    root_run_id    uuid,
    types          smallint NOT NULL,
    job_conflict   boolean NOT NULL,
    has_one_attempt boolean NOT NULL,
    has_datasets   boolean NOT NULL,
    job_key        bytea NOT NULL,
    parent_key     bytea,
    nominal_key    bytea,
    errors         jsonb,
    facet_events   uuid[],
    map_index      integer NOT NULL DEFAULT -1,
    running_since  timestamptz,
    running_at     timestamptz,
    reported_start timestamptz,
    task_states    bytea
);
INSERT INTO store.runs
SELECT r.id, job_id, first_event_at, last_event_at, started_at, ended_at, event_count, (nominal.normal ->> 'start')::timestamptz,
       (nominal.normal ->> 'end')::timestamptz, parent_run_id, root_run_id, types, job_conflict, is_spark,
       EXISTS (SELECT FROM store.old_run_datasets WHERE run_id = r.id), store.packed_key(first_stamp),
       coalesce('\x02' || store.packed_key(facets ->> 'parent'), '\x01' || store.packed_key(facets ->> 'parentRun')),
       store.packed_key(facets ->> 'nominalTime'),
       CASE WHEN facets ?| '{errorMessage, spark.exception}' THEN (
           SELECT jsonb_object_agg(key, left(value, 60) || coalesce(':' || (f.normal ->> 'message'), ''))
           FROM jsonb_each_text(facets) LEFT JOIN store.unpacked_facet(store.facet_id(value), store.time_of(value)) f ON true
           WHERE key IN ('errorMessage', 'spark.exception')) END
FROM store.old_runs r
LEFT JOIN store.unpacked_facet(store.facet_id(facets ->> 'nominalTime'), store.time_of(facets ->> 'nominalTime')) AS nominal ON true;
CREATE INDEX runs_by_job ON store.runs (job_id, first_event_at);
CREATE INDEX runs_by_time ON store.runs (first_event_at);
CREATE INDEX runs_by_parent ON store.runs (parent_run_id, job_id, map_index, first_event_at) WHERE parent_run_id IS NOT NULL;
CREATE INDEX runs_of_several_jobs ON store.runs (id) WHERE job_conflict;

CREATE TABLE store.run_datasets (
    run_id      uuid NOT NULL,
    dataset_id  uuid NOT NULL,
    job_id      uuid NOT NULL,
    first_seen  timestamptz NOT NULL,
    last_seen   timestamptz NOT NULL,
    row_count   bigint,
    byte_count  bigint,
    schema_at   timestamptz,
    schema_id   uuid,
    schema_rank smallint,
    lifecycle   smallint NOT NULL,
    is_output   boolean NOT NULL,
    version     text COLLATE "C",
    facets      jsonb,
    passed_tests bigint[],
    failed_tests bigint[],
    PRIMARY KEY (run_id, is_output, dataset_id, job_id)
);
INSERT INTO store.run_datasets
SELECT run_id, dataset_id, job_id, first_seen, last_seen, sent.row_count, sent.byte_count, schema_at, schema_id, schema_rank,
       lifecycle, is_output, version, sent.facets
FROM store.old_run_datasets u CROSS JOIN LATERAL (
    SELECT jsonb_object_agg(key, concat_ws(' ', left(value, 60), start, length)) AS facets, max(row_count) AS row_count, max(byte_count) AS byte_count
    FROM jsonb_each_text(u.facets) CROSS JOIN LATERAL (
        SELECT * FROM store.packed_use_facets WHERE (event_id, facet_id) = (substr(value, 29, 32)::uuid, store.facet_id(value)) LIMIT 1) f) AS sent;
CREATE INDEX run_datasets_by_dataset ON store.run_datasets (dataset_id, is_output, first_seen);
CREATE INDEX writes_by_schema ON store.run_datasets (schema_id, schema_at, run_id) WHERE schema_id IS NOT NULL;

-- What the job versions said of each run becomes facts, from which the projector fills the catalog.
CREATE TABLE store.run_evidence (
    run_id      uuid NOT NULL,
    dataset_id  uuid NOT NULL,
    job_id      uuid NOT NULL,
    declared_by uuid,
    declared_at timestamptz,
    flags       smallint NOT NULL,
    is_output   boolean NOT NULL,
    is_listed   boolean NOT NULL,
    source_facets uuid[] NOT NULL,
    PRIMARY KEY (run_id, is_output, dataset_id, job_id)
);
WITH jobless AS MATERIALIZED (
    SELECT left(encode(sha256(convert_to(replace(concat(e.id, dataset_id), '-', ''), 'UTF8')), 'hex'), 32)::uuid AS run_id, e.id AS event_id
    FROM (SELECT DISTINCT r.at, d.dataset_id FROM store.job_version_runs r JOIN store.job_version_datasets d USING (version_id)
          WHERE r.status = 'd' AND r.job_id = store.nobody()) AS declared
    JOIN store.events e ON e.event_time = declared.at
)
INSERT INTO store.run_evidence
SELECT r.run_id, d.dataset_id, r.job_id, CASE r.status WHEN 'd' THEN coalesce(jobless.event_id, r.run_id) END,
       CASE r.status WHEN 'd' THEN r.at END, d.traits, d.is_output, r.status <> 'd' AND d.traits & 64 <> 0, d.claims
FROM store.job_version_runs r JOIN store.job_version_datasets d USING (version_id) LEFT JOIN jobless USING (run_id)
WHERE CASE r.status WHEN 'd' THEN EXISTS (SELECT FROM store.events WHERE id = coalesce(jobless.event_id, r.run_id))
           ELSE (d.traits & ~31 <> 64 OR d.claims <> '{}') AND EXISTS (SELECT FROM store.runs WHERE id = r.run_id) END;
CREATE INDEX run_evidence_by_dataset ON store.run_evidence (dataset_id) WHERE NOT is_listed;
CREATE INDEX run_evidence_by_event ON store.run_evidence (declared_by) WHERE declared_by IS NOT NULL;

CREATE TABLE store.spared (id uuid PRIMARY KEY);
CREATE TABLE store.pruned_versions (shape_id uuid PRIMARY KEY, first_seen timestamptz NOT NULL);
INSERT INTO store.pruned_versions
SELECT shape.id, min(v.first_seen)
FROM store.job_versions v CROSS JOIN LATERAL (
    SELECT left(encode(sha256(uuid_send(v.job_id) || string_agg(
               boolsend(is_output) || uuid_send(dataset_id) || int2send(traits)
               || (SELECT coalesce(string_agg(uuid_send(claim), ''), '') FROM unnest(claims) AS claim),
               '' ORDER BY is_output, dataset_id)), 'hex'), 32)::uuid
    FROM store.job_version_datasets WHERE version_id = v.id) AS shape (id)
WHERE v.first_seen < (SELECT min(first_seen) FROM store.job_version_runs WHERE version_id = v.id)
GROUP BY 1;

-- What runs share. Each job and dataset gets its own copy of its latest facets.

CREATE TABLE store.facets (
    owner_id uuid NOT NULL,
    name_key bigint NOT NULL,
    id       uuid NOT NULL,
    of_job   boolean NOT NULL,
    deleted  boolean NOT NULL,
    name     text NOT NULL,
    normal   jsonb,
    body     text NOT NULL,
    PRIMARY KEY (owner_id, of_job, name_key),
    CONSTRAINT facet_key_is_its_names CHECK (name_key = hashtextextended(name, 0))
);
DO $$
BEGIN
    ALTER TABLE store.facets ALTER body SET COMPRESSION lz4, ALTER normal SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;
END $$;
INSERT INTO store.facets (owner_id, id, of_job, deleted, name, name_key, normal, body)
SELECT owner.id, f.id, of_job, deleted, key, hashtextextended(key, 0),
       CASE WHEN normal ? 'content' THEN normal - '{fields, columns, stated, aliases, names}'::text[] ELSE normal END, body::text
FROM (SELECT id, true, facets FROM store.jobs UNION ALL SELECT id, false, facets FROM store.datasets) AS owner (id, of_job, facets)
CROSS JOIN jsonb_each_text(facets) JOIN store.old_facets f ON f.id = store.facet_id(value);
CREATE INDEX facets_that_tag ON store.facets (owner_id) WHERE name = 'tags';
CREATE INDEX facets_that_document ON store.facets (owner_id) WHERE name = 'documentation';
CREATE INDEX facets_that_own ON store.facets (owner_id) WHERE name = 'ownership';
CREATE INDEX descriptions_beyond_ascii ON store.facets ((true))
    WHERE name = 'documentation' AND store.is_beyond_ascii(normal ->> 'description');
CALL store.index_for_search();

ALTER TABLE store.jobs DROP documentation_id, DROP tags_id, ADD integration text, ADD job_type text, ADD processing_type text,
    ALTER facets SET DEFAULT '{}', SET (fillfactor = 70);
ALTER TABLE store.datasets DROP documentation_id, DROP tags_id, DROP schema_id, ALTER facets SET DEFAULT '{}', SET (fillfactor = 70);
UPDATE store.jobs j SET integration = normal ->> 'integration', job_type = normal ->> 'job_type',
                        processing_type = normal ->> 'processing_type'
FROM store.facets f WHERE owner_id = j.id AND of_job AND f.name = 'jobType';
CREATE TYPE store.named AS (id uuid, first_seen timestamptz, last_seen timestamptz, facets jsonb, parent text[]);
ALTER TABLE store.facet_history ADD event_id uuid;
DROP INDEX store.renames_by_source, store.renames_by_target;
ALTER TABLE store.claimed_edges RENAME TO facet_edges;
ALTER INDEX store.claimed_edges_pkey RENAME TO facet_edges_pkey;
ALTER INDEX store.claimed_edges_by_source RENAME TO facet_edges_by_source;

CREATE TABLE store.job_edges (
    job_id     uuid NOT NULL,
    is_output  boolean NOT NULL,
    dataset_id uuid NOT NULL,
    first_seen timestamptz NOT NULL,
    last_seen  timestamptz NOT NULL,
    PRIMARY KEY (job_id, is_output, dataset_id)
) WITH (fillfactor = 50);
INSERT INTO store.job_edges SELECT job_id, is_output, dataset_id, first_seen, last_seen FROM store.old_job_edges;
CREATE INDEX job_edges_by_dataset ON store.job_edges (dataset_id);

CREATE TABLE store.column_edges (
    history_id   uuid NOT NULL,
    position     integer NOT NULL,
    target_id    uuid NOT NULL,
    target_field text,
    source_id    uuid NOT NULL,
    source_field text NOT NULL,
    type         text,
    subtype      text,
    masking      boolean,
    is_stated    boolean NOT NULL,
    PRIMARY KEY (history_id, position)
);
INSERT INTO store.column_edges
SELECT history_id, position, target_id, target_field, source_id, source_field, type, subtype, masking, is_stated FROM store.old_column_edges;

CREATE TABLE store.test_results (
    dataset_id uuid NOT NULL,
    test_id    uuid NOT NULL,
    due_at     timestamptz NOT NULL,
    sort_key   text COLLATE "C" NOT NULL,
    run_id     uuid,
    result     jsonb,
    PRIMARY KEY (dataset_id, test_id, due_at)
) WITH (fillfactor = 50);
INSERT INTO store.test_results
SELECT dataset_id, test_id, CASE WHEN due_at > now() THEN due_at ELSE '-infinity' END, stamp, run_id, result
FROM store.old_test_results, LATERAL (SELECT store.time_of(stamp) - interval '24 hours') AS t (due_at);
CREATE INDEX tests_that_fail ON store.test_results (dataset_id) WHERE result @> '{"success": false}';

-- A rebuild that was under way starts again. So does one of what workers of the first release wrote beside the second.
INSERT INTO store.rebuild (from_rules, is_whole, masks)
SELECT 1, true, false WHERE EXISTS (SELECT FROM store.outdated_events) ON CONFLICT DO NOTHING;
UPDATE store.rebuild SET step = NULL, events_done = 0, events_total = NULL, rebuilder = NULL, seen_at = NULL;
ALTER TABLE store.rebuild DROP is_whole, ADD mask_keys text;
ALTER TABLE store.migrations DROP oldest_writer, ADD catalog integer;
CREATE TABLE store.rederived (
    id    uuid PRIMARY KEY,
    value bytea NOT NULL
) WITH (fillfactor = 50);

DROP FUNCTION store.work_ahead, store.pack_events, store.unpacked_facet, store.packed_key;
DROP VIEW store.unpacked_events, store.unpacked_facets;
DROP TABLE store.packed_use_facets, store.packed_until, store.old_events, store.old_event_counts, store.old_facets, store.old_runs,
           store.old_run_datasets, store.old_job_edges, store.old_column_edges, store.old_test_results, store.periods,
           store.period_events, store.period_facets, store.unused_facets, store.staged, store.confirmed, store.confirmed_tests,
           store.outdated_events, store.outdated_history, store.job_versions, store.job_version_datasets, store.job_version_claims,
           store.job_version_runs;
DROP FUNCTION store.facet_id, store.won_at, store.nobody;
CREATE FUNCTION store.nil_id() RETURNS uuid IMMUTABLE PARALLEL SAFE
RETURN '00000000-0000-0000-0000-000000000000'::uuid;
DROP FUNCTION store.field_key;
CREATE FUNCTION store.field_key(field text) RETURNS integer IMMUTABLE PARALLEL SAFE
RETURN coalesce(hashtext(lower(split_part(field, '.', 1) COLLATE "C")), 0);
DROP TYPE store.facet_change, store.facet_list, store.event_change, store.run_change, store.use_change, store.history_change,
          store.test_change, store.edge_change, store.named_change;

CREATE TYPE store.pack_change AS (number integer, kafka_topic text, producer text, facet_names text[], start integer, length integer);
CREATE TYPE store.event_change AS (
    id uuid, run_id uuid, job_id uuid, event_time text, received_at text, kafka_partition integer, kafka_offset bigint,
    pack integer, start integer, length integer, has_tags boolean, event_type text, warnings text[], failed_tests text[],
    run_facets text);
CREATE TYPE store.run_change AS (
    id uuid, job_id uuid, first_event_at text, last_event_at text, started_at text, ended_at text, event_count integer,
    nominal_start text, nominal_end text, parent_run_id uuid, root_run_id uuid, types smallint, job_conflict boolean,
    has_one_attempt boolean, has_datasets boolean, job_key bytea, parent_key bytea, nominal_key bytea, errors jsonb,
    map_index integer, running_since text, running_at text, reported_start text, task_states bytea);
CREATE TYPE store.use_change AS (
    run_id uuid, is_output boolean, dataset_id uuid, job_id uuid, first_seen text, last_seen text, declared_by uuid,
    declared_at text, flags smallint, source_facets text, facets jsonb, row_count bigint, byte_count bigint,
    schema_rank smallint, schema_at text, schema_id uuid, version text, passed_tests text, failed_tests text);
CREATE TYPE store.declaration_change AS (schema_id uuid, at text, event_id uuid);
CREATE TYPE store.name_change AS (id uuid, namespace text, name text, seen_at text, latest text);

COMMENT ON TYPE lineage.run_use IS 'An `input` or `output` of a run, and the run whose write it is: for an input, as in `provenance`; null if there is none. `job_version_id` is the run''s row of `job_versions`.';

-- The catalog, which starts empty.

CREATE TYPE store.urgency AS ENUM (
    'batch',
    'backlog',
    'repair',
    'sweep');

CREATE TABLE store.queue (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    urgency       store.urgency NOT NULL,
    queued_at     timestamptz NOT NULL DEFAULT clock_timestamp(),
    due_at        timestamptz NOT NULL DEFAULT '-infinity',
    run_ids       uuid[] NOT NULL DEFAULT '{}',
    job_ids       uuid[] NOT NULL DEFAULT '{}',
    name_ids      uuid[] NOT NULL DEFAULT '{}',
    dataset_ids   uuid[] NOT NULL DEFAULT '{}',
    changes       bytea,
    held_ids      uuid[] NOT NULL DEFAULT '{}',
    in_rebuild    boolean NOT NULL DEFAULT false
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off);
ALTER TABLE store.queue ALTER run_ids SET STORAGE EXTERNAL, ALTER job_ids SET STORAGE EXTERNAL,
    ALTER name_ids SET STORAGE EXTERNAL, ALTER dataset_ids SET STORAGE EXTERNAL,
    ALTER held_ids SET STORAGE EXTERNAL;
DO $$
BEGIN
    ALTER TABLE store.queue ALTER changes SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;
END $$;
CREATE INDEX queue_in_order ON store.queue ((urgency = 'batch'), id);

CREATE TABLE store.deferred (
    id      uuid NOT NULL,
    subject text NOT NULL,
    due_at  timestamptz NOT NULL,
    PRIMARY KEY (id, subject)
);
CREATE INDEX deferred_by_time ON store.deferred (due_at);

CREATE TABLE store.projection_errors (
    stage     text NOT NULL,
    id        uuid NOT NULL,
    error     text NOT NULL,
    failed_at timestamptz NOT NULL,
    changes   bytea,
    PRIMARY KEY (stage, id)
);

CREATE TABLE store.job_kinds (
    job_id   uuid PRIMARY KEY,
    job_node uuid NOT NULL,
    job_type text,
    replaces boolean NOT NULL,
    is_stream boolean NOT NULL,
    wraps    boolean NOT NULL,
    router   text
);

CREATE TABLE store.run_attempts (
    run_id        uuid PRIMARY KEY,
    outcome       text,
    last_seen     timestamptz,
    ended_at      timestamptz,
    cleared_at    timestamptz,
    is_stopped    boolean NOT NULL,
    running_since timestamptz,
    running_at    timestamptz
);

CREATE TABLE store.run_parts (
    id            uuid NOT NULL,
    job_id        uuid NOT NULL,
    parent_id     uuid,
    first_seen    timestamptz NOT NULL,
    last_seen     timestamptz NOT NULL,
    ended_at      timestamptz,
    outcome       text NOT NULL,
    map_index     integer NOT NULL,
    cleared_at    timestamptz,
    is_stopped    boolean NOT NULL,
    running_since timestamptz,
    running_at    timestamptz,
    PRIMARY KEY (id, job_id)
);
CREATE INDEX run_parts_by_job ON store.run_parts (job_id, first_seen);

CREATE TABLE store.ruled_successes (
    id         uuid NOT NULL,
    job_id     uuid NOT NULL,
    map_index  integer NOT NULL,
    first_seen timestamptz NOT NULL,
    at         timestamptz NOT NULL,
    job_node   uuid NOT NULL,
    PRIMARY KEY (id, job_id)
);
CREATE INDEX ruled_successes_by_job ON store.ruled_successes (job_node, first_seen);

CREATE TABLE store.job_versions (
    id            uuid PRIMARY KEY,
    job_id        uuid NOT NULL,
    job_node      uuid NOT NULL,
    shape_id      uuid NOT NULL,
    listed_id     uuid,
    has_inputs    boolean NOT NULL,
    has_outputs   boolean NOT NULL,
    is_stream     boolean NOT NULL,
    first_seen    timestamptz NOT NULL,
    last_seen     timestamptz NOT NULL,
    latest_run_id uuid NOT NULL,
    completed_at  timestamptz,
    completed_by  uuid,
    declared_at   timestamptz
) WITH (fillfactor = 70);
CREATE INDEX job_versions_by_job ON store.job_versions (job_id);
CREATE INDEX job_versions_of_streams ON store.job_versions (job_node) WHERE is_stream;
CREATE INDEX job_versions_declared ON store.job_versions (job_node, declared_at) WHERE declared_at IS NOT NULL;

CREATE TABLE store.job_version_datasets (
    version_id uuid NOT NULL,
    is_output  boolean NOT NULL,
    dataset_id uuid NOT NULL,
    node_id    uuid NOT NULL,
    PRIMARY KEY (version_id, is_output, dataset_id)
);
CREATE INDEX job_version_datasets_by_dataset ON store.job_version_datasets (dataset_id);

CREATE TYPE store.run_status AS ENUM ('open', 'completed', 'failed', 'declared');

CREATE TABLE store.job_version_runs (
    run_id     uuid NOT NULL,
    job_id     uuid NOT NULL,
    version_id uuid NOT NULL,
    status     store.run_status NOT NULL,
    first_seen timestamptz NOT NULL,
    last_seen  timestamptz NOT NULL,
    at         timestamptz NOT NULL,
    cohort     uuid,
    magnitude  smallint,
    PRIMARY KEY (run_id, job_id)
);
CREATE INDEX job_version_runs_by_time ON store.job_version_runs (version_id, status, at, run_id);
CREATE INDEX job_version_runs_trailing ON store.job_version_runs (version_id, last_seen, run_id) WHERE last_seen > at;
CREATE INDEX job_version_runs_by_length ON store.job_version_runs (version_id, magnitude, at) WHERE magnitude IS NOT NULL;

CREATE TABLE store.outputs (
    version_id     uuid NOT NULL,
    target_id      uuid NOT NULL,
    node_id        uuid NOT NULL,
    job_id         uuid NOT NULL,
    job_node       uuid NOT NULL,
    is_test        boolean NOT NULL,
    is_stream      boolean NOT NULL,
    is_listed      boolean NOT NULL,
    is_write       boolean NOT NULL,
    is_bare_create boolean NOT NULL,
    is_drop        boolean NOT NULL,
    is_rename      boolean NOT NULL,
    wraps          boolean NOT NULL,
    is_alive       boolean NOT NULL,
    replaces       boolean NOT NULL,
    is_stated      boolean NOT NULL,
    has_source_facets boolean NOT NULL,
    is_sourced     boolean NOT NULL,
    is_delegated   boolean NOT NULL,
    has_count      boolean NOT NULL,
    source_set     uuid,
    column_set     uuid,
    columns_from   uuid,
    first_seen     timestamptz NOT NULL,
    last_seen      timestamptz NOT NULL,
    completed_at   timestamptz,
    completed_by   uuid,
    declared_at    timestamptz,
    is_current     boolean NOT NULL,
    is_only        boolean NOT NULL,
    PRIMARY KEY (version_id, target_id)
);
CREATE INDEX outputs_by_node ON store.outputs (node_id, last_seen);
CREATE INDEX outputs_by_target ON store.outputs (target_id, job_id, is_only);
CREATE INDEX outputs_by_source_set ON store.outputs (source_set, first_seen) WHERE source_set IS NOT NULL;
CREATE INDEX outputs_by_column_set ON store.outputs (column_set) WHERE column_set IS NOT NULL;
CREATE INDEX outputs_written ON store.outputs (node_id, completed_at, completed_by)
    WHERE is_listed AND is_write AND completed_at IS NOT NULL;
CREATE INDEX outputs_counted ON store.outputs (node_id, completed_at, completed_by)
    WHERE has_count AND is_write AND completed_at IS NOT NULL;
CREATE INDEX outputs_that_create ON store.outputs (node_id, last_seen) WHERE is_bare_create;
CREATE INDEX outputs_that_rename ON store.outputs (node_id) WHERE is_rename;
CREATE INDEX outputs_that_wrap ON store.outputs (node_id, last_seen) WHERE wraps;
CREATE INDEX outputs_with_columns ON store.outputs (node_id, column_set) WHERE is_current AND column_set IS NOT NULL;
CREATE INDEX outputs_with_old_columns ON store.outputs (node_id) WHERE columns_from IS NOT NULL OR column_set IS NOT NULL AND NOT is_current;
CREATE INDEX outputs_that_drop ON store.outputs (node_id, last_seen) WHERE is_drop;

CREATE TABLE store.output_sources (
    set_id      uuid NOT NULL,
    source_id   uuid NOT NULL,
    evidence    text NOT NULL,
    source_node uuid NOT NULL,
    PRIMARY KEY (set_id, source_id, evidence)
);
CREATE INDEX output_sources_by_node ON store.output_sources (source_node);
CREATE INDEX output_sources_by_dataset ON store.output_sources (source_id);
CREATE INDEX output_sources_renamed ON store.output_sources (source_node) WHERE evidence = 'rename';

CREATE TABLE store.output_columns (
    set_id       uuid NOT NULL,
    id           uuid NOT NULL,
    source_id    uuid NOT NULL,
    source_node  uuid NOT NULL,
    source_field text NOT NULL,
    target_field text,
    type         text,
    subtype      text,
    masking      boolean,
    is_stated    boolean NOT NULL,
    is_inferred  boolean NOT NULL,
    is_carried   boolean NOT NULL,
    PRIMARY KEY (set_id, id)
);
CREATE INDEX output_columns_by_target ON store.output_columns (set_id, store.field_key(target_field));
CREATE INDEX output_columns_by_node ON store.output_columns (source_node, store.field_key(source_field));
CREATE INDEX output_columns_by_dataset ON store.output_columns (source_id);

CREATE TABLE store.output_intervals (
    version_id uuid NOT NULL,
    target_id  uuid NOT NULL,
    status     store.run_status NOT NULL,
    since      timestamptz NOT NULL,
    until      timestamptz NOT NULL,
    node_id    uuid NOT NULL,
    job_node   uuid NOT NULL,
    PRIMARY KEY (version_id, target_id, status, since)
);
CREATE INDEX output_intervals_by_node ON store.output_intervals (node_id, until);
CREATE INDEX output_intervals_declared ON store.output_intervals (job_node, until) WHERE status = 'declared';

CREATE TABLE store.node_intervals (
    node_id     uuid NOT NULL,
    is_dead_end boolean NOT NULL,
    since       timestamptz NOT NULL,
    until       timestamptz NOT NULL,
    PRIMARY KEY (node_id, is_dead_end, since)
);
CREATE INDEX node_intervals_by_end ON store.node_intervals (node_id, until);

CREATE TABLE store.creations (
    run_id     uuid NOT NULL,
    job_id     uuid NOT NULL,
    dataset_id uuid NOT NULL,
    node_id    uuid NOT NULL,
    began_at   timestamptz NOT NULL,
    ended_at   timestamptz,
    has_count  boolean NOT NULL,
    PRIMARY KEY (run_id, job_id, dataset_id, node_id)
);
CREATE INDEX creations_by_start ON store.creations (node_id, began_at);
CREATE INDEX creations_by_end ON store.creations (node_id, ended_at, run_id) WHERE ended_at IS NOT NULL;

CREATE TABLE store.wrapped_writes (
    run_id     uuid NOT NULL,
    node_id    uuid NOT NULL,
    wrapper_id uuid NOT NULL,
    ended_at   timestamptz NOT NULL,
    PRIMARY KEY (run_id, node_id, wrapper_id)
);
CREATE INDEX wrapped_writes_by_node ON store.wrapped_writes (node_id, ended_at);

CREATE TABLE store.carried (
    node_id    uuid PRIMARY KEY,
    run_id     uuid NOT NULL,
    began_at   timestamptz NOT NULL,
    ended_at   timestamptz NOT NULL,
    row_count  bigint,
    rests_on   uuid[] NOT NULL
);

CREATE TABLE store.carried_schemas (
    node_id    uuid NOT NULL,
    at         timestamptz NOT NULL,
    run_id     uuid NOT NULL,
    content_id uuid NOT NULL,
    rests_on   uuid[] NOT NULL,
    PRIMARY KEY (node_id, at, run_id)
);

CREATE TABLE store.member_facts (
    dataset_id        uuid PRIMARY KEY,
    node_id           uuid NOT NULL,
    change_key        text COLLATE "C",
    dropped_at        timestamptz,
    schema_key        text COLLATE "C",
    is_schema_deleted boolean NOT NULL,
    counted_at        timestamptz,
    row_count         bigint,
    pruned_write_at   timestamptz,
    pruned_version    text,
    is_view           boolean NOT NULL
) WITH (fillfactor = 70);
CREATE INDEX member_facts_by_node ON store.member_facts (node_id);

CREATE TABLE store.member_schemas (
    schema_id  uuid PRIMARY KEY,
    dataset_id uuid NOT NULL,
    node_id    uuid NOT NULL,
    content_id uuid NOT NULL,
    has_types  boolean NOT NULL,
    first_at   timestamptz,
    last_at    timestamptz,
    last_by    uuid,
    first_read timestamptz,
    last_read  timestamptz
) WITH (fillfactor = 70);
CREATE INDEX member_schemas_by_node ON store.member_schemas (node_id);
CREATE INDEX member_schemas_by_dataset ON store.member_schemas (dataset_id);

CREATE TABLE store.node_states (
    node_id           uuid PRIMARY KEY,
    is_temporary      boolean NOT NULL,
    is_case_sensitive boolean NOT NULL,
    written_at        timestamptz,
    written_by        uuid,
    version           text,
    dropped_at        timestamptz,
    row_count         bigint,
    row_count_at      timestamptz,
    counted_by        uuid,
    is_refreshed      boolean NOT NULL
) WITH (fillfactor = 70);

CREATE TABLE store.node_fields (
    node_id    uuid PRIMARY KEY,
    content_id uuid NOT NULL
);
CREATE INDEX node_fields_by_content ON store.node_fields (content_id);

CREATE TABLE store.node_schemas (
    node_id    uuid NOT NULL,
    content_id uuid NOT NULL,
    first_seen timestamptz NOT NULL,
    last_seen  timestamptz NOT NULL,
    is_current boolean NOT NULL,
    PRIMARY KEY (node_id, content_id)
) WITH (fillfactor = 70);

CREATE TABLE store.schema_turns (
    node_id     uuid NOT NULL,
    at          timestamptz NOT NULL,
    by_id       uuid NOT NULL,
    content_id  uuid NOT NULL,
    has_changes boolean NOT NULL,
    PRIMARY KEY (node_id, at, by_id, content_id)
);

CREATE TABLE store.field_changes (
    node_id    uuid NOT NULL,
    at         timestamptz NOT NULL,
    by_id      uuid NOT NULL,
    content_id uuid NOT NULL,
    position   integer NOT NULL,
    field      text NOT NULL,
    change     text NOT NULL,
    old_type   text,
    new_type   text,
    changed_at timestamptz NOT NULL,
    run_id     uuid,
    PRIMARY KEY (node_id, at, by_id, content_id, position)
);
CREATE INDEX field_changes_by_time ON store.field_changes (changed_at);

CREATE TABLE store.failed_runs (
    run_id           uuid NOT NULL,
    job_id           uuid NOT NULL,
    job_type         text,
    outcome          text NOT NULL,
    has_failed       boolean NOT NULL,
    began_at         timestamptz NOT NULL,
    failed_at        timestamptz NOT NULL,
    missed_since     timestamptz NOT NULL,
    map_index        integer NOT NULL,
    has_failing_test boolean NOT NULL,
    failed_tests     text[] NOT NULL,
    message_id       uuid,
    gist_id          uuid,
    work_id          uuid NOT NULL,
    subject_id       uuid NOT NULL,
    job_node         uuid NOT NULL,
    root_id          uuid NOT NULL,
    branch_id        uuid NOT NULL,  -- the child of the top that it is or is below; else the top
    root_namespace   text NOT NULL,
    root_name        text NOT NULL,
    is_cause         boolean NOT NULL,
    was_cause        boolean NOT NULL,
    is_counted       boolean NOT NULL,  -- among the top's failed descendants
    retried_by       uuid,
    succeeded_at     timestamptz,
    succeeded_by     uuid,
    PRIMARY KEY (run_id, job_id)
);
CREATE INDEX failed_runs_by_root ON store.failed_runs (root_id, branch_id);
CREATE INDEX failed_runs_that_test ON store.failed_runs (root_id) WHERE job_type = 'TEST' AND run_id = branch_id;
CREATE INDEX failed_runs_by_job ON store.failed_runs (job_node, (coalesce(succeeded_at, 'infinity'))) WHERE has_failed;
CREATE INDEX failed_runs_by_subject ON store.failed_runs
    (subject_id, (coalesce(succeeded_at, 'infinity')), work_id, is_cause, (message_id IS NOT NULL), failed_at, run_id, job_id) WHERE was_cause;
CREATE INDEX failed_runs_by_success ON store.failed_runs (succeeded_by) WHERE succeeded_by IS NOT NULL;
CREATE INDEX failed_runs_by_time ON store.failed_runs (failed_at) WHERE is_cause;
CREATE INDEX failed_runs_by_test ON store.failed_runs (run_id) WHERE has_failing_test;

CREATE TABLE store.failing_jobs (
    job_node     uuid PRIMARY KEY,
    last_success timestamptz NOT NULL,
    run_id       uuid
);
CREATE INDEX failing_jobs_by_run ON store.failing_jobs (run_id) WHERE run_id IS NOT NULL;

CREATE TABLE store.failed_descendants (
    run_id    uuid PRIMARY KEY,
    root_id   uuid NOT NULL,
    branch_id uuid NOT NULL,
    count     bigint NOT NULL
);
CREATE INDEX failed_descendants_by_root ON store.failed_descendants (root_id, branch_id);

CREATE TABLE store.missed_writes (
    run_id      uuid NOT NULL,
    job_id      uuid NOT NULL,
    node_id     uuid NOT NULL,
    is_tested   boolean NOT NULL,
    since       timestamptz NOT NULL,
    waits_until timestamptz,
    is_cause    boolean NOT NULL,
    failed_tests bigint[],  -- where it is tested, all that the run failed
    PRIMARY KEY (run_id, job_id, node_id, is_tested)
);
CREATE INDEX missed_writes_by_node ON store.missed_writes (node_id, is_tested, since, run_id, job_id);
CREATE INDEX missed_writes_of_causes ON store.missed_writes (node_id, is_tested, since, run_id, job_id) WHERE is_cause;
CREATE INDEX missed_writes_waiting ON store.missed_writes (node_id, is_tested, waits_until) WHERE waits_until IS NOT NULL;

CREATE TABLE store.stale_roots (
    node_id   uuid NOT NULL,
    is_tested boolean NOT NULL,
    run_id    uuid NOT NULL,
    job_id    uuid NOT NULL,
    since     timestamptz NOT NULL,
    until     timestamptz NOT NULL,
    until_by  uuid NOT NULL,
    PRIMARY KEY (node_id, is_tested)
);

CREATE TABLE store.stale_nodes (
    node_id   uuid PRIMARY KEY,
    until     timestamptz NOT NULL,
    until_by  uuid NOT NULL,
    root_id   uuid NOT NULL,
    is_tested boolean NOT NULL,
    depth     integer NOT NULL
);
CREATE INDEX stale_nodes_by_root ON store.stale_nodes (root_id) WHERE until = 'infinity';

CREATE TABLE store.stale_waits (
    node_id  uuid NOT NULL,
    since    timestamptz NOT NULL,
    since_by uuid NOT NULL,
    until    timestamptz NOT NULL,
    until_by uuid NOT NULL,
    PRIMARY KEY (node_id, since, since_by)
);

CREATE FUNCTION store.queue_old_parent() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO store.queue (urgency, run_ids) VALUES ('batch', ARRAY[OLD.parent_run_id]);
    RETURN NULL;
END $$;
CREATE TRIGGER reparented AFTER UPDATE ON store.runs FOR EACH ROW
WHEN (OLD.parent_run_id IS DISTINCT FROM NEW.parent_run_id AND OLD.parent_run_id IS NOT NULL) EXECUTE FUNCTION store.queue_old_parent();

CREATE VIEW store.catalog_lock AS SELECT;

-- Canonical names. The new tables start from the old answers, which so stand until the projector has checked them.
ALTER TABLE store.spellings RENAME whole TO base;
ALTER INDEX store.spellings_by_whole RENAME TO spellings_by_base;
ALTER TABLE store.spellings ADD is_path boolean NOT NULL DEFAULT false, ADD ignore_symlinks boolean NOT NULL DEFAULT false,
    ADD is_declared_temporary boolean NOT NULL DEFAULT false, ADD warehouse uuid;
ALTER TABLE store.spellings ALTER is_path DROP DEFAULT, ALTER ignore_symlinks DROP DEFAULT, ALTER is_declared_temporary DROP DEFAULT;
ALTER TABLE store.name_rules ADD ignore_symlinks boolean NOT NULL DEFAULT false;
ALTER TABLE store.name_rules ALTER ignore_symlinks DROP DEFAULT;

CREATE TABLE store.waiting_names (
    dataset_id uuid NOT NULL,
    alias_id   uuid NOT NULL,
    type_key   bigint NOT NULL,
    due_at     timestamptz NOT NULL,
    PRIMARY KEY (dataset_id, alias_id, type_key)
);
CREATE INDEX waiting_names_by_time ON store.waiting_names (due_at);

CREATE TABLE store.name_links (
    dataset_id uuid NOT NULL,
    alias_id   uuid NOT NULL,
    rank       integer NOT NULL,
    key        uuid NOT NULL,
    source_key uuid NOT NULL,
    owner      uuid NOT NULL,
    PRIMARY KEY (dataset_id, alias_id, rank, key)
);
INSERT INTO store.name_links
SELECT DISTINCT a.dataset_id, a.alias_id, link.rank, link.key, own.key, link.owner
FROM store.aliases a
JOIN store.spellings own ON own.dataset_id = a.dataset_id
JOIN store.spellings other ON other.dataset_id = a.alias_id
LEFT JOIN (SELECT DISTINCT ON (source) source, claimant FROM store.name_claims WHERE tier > 1) AS c ON c.source = own.key
CROSS JOIN LATERAL (VALUES
    (a.type = 'TABLE', 1, own.key, other.base),
    (a.type = 'TABLE' AND own.key <> own.base, 3, own.base, c.claimant),
    (a.type = 'LOCATION', 2, other.key, c.claimant),
    (a.type = 'LOCATION' AND other.key <> other.base, 3, other.base, c.claimant)) AS link (holds, rank, key, owner)
WHERE link.holds AND link.owner IS NOT NULL;
CREATE INDEX name_links_by_alias ON store.name_links (alias_id, dataset_id);
CREATE INDEX name_links_by_key ON store.name_links (key, rank, owner);
CREATE INDEX name_links_by_owner ON store.name_links (uuid_send(owner), rank);
CREATE INDEX name_links_by_source ON store.name_links (source_key, owner) WHERE rank IN (2, 3);
DROP TABLE store.name_claims;

CREATE TABLE store.name_keys (
    key     uuid PRIMARY KEY,
    owner   uuid NOT NULL,
    node_id uuid NOT NULL
);
WITH members AS (
    SELECT s.*, coalesce(n.node_id, s.dataset_id) AS node_id FROM store.spellings s LEFT JOIN store.nodes n USING (dataset_id)
), labels AS (
    SELECT DISTINCT ON (m.node_id) m.node_id, m.base FROM members m JOIN store.datasets d ON d.id = m.node_id
    WHERE (d.namespace, d.name) IN ((m.ruled_namespace, m.ruled_name), (m.normal_namespace, m.normal_name))
)
INSERT INTO store.name_keys
SELECT DISTINCT ON (m.key) m.key, coalesce(l.base, m.base), m.node_id FROM members m LEFT JOIN labels l USING (node_id);
CREATE INDEX name_keys_by_owner ON store.name_keys (owner);

CREATE INDEX jobs_by_start_of_name ON store.jobs ((left(name, 400) COLLATE "C"));
CREATE INDEX datasets_by_start_of_name ON store.datasets ((left(name, 400) COLLATE "C"));
CREATE INDEX output_sources_by_set ON store.output_sources (set_id) INCLUDE (source_node, evidence);
CREATE INDEX runs_that_are_open ON store.runs (job_id) WHERE ended_at IS NULL;
CREATE INDEX facets_that_document_jobs ON store.facets (owner_id) WHERE name = 'documentation' AND of_job;
