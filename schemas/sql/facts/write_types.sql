-- What a worker sends: the twins of `ingester.store.row_types`.
-- Times arrive as text, since the driver would send the years 0001 and 9999 as infinities.

CREATE TYPE store.pack_change AS (number integer, kafka_topic text, producer text, facet_names text[], start integer, length integer);
CREATE TYPE store.event_change AS (
    id uuid, run_id uuid, job_id uuid, event_time text, received_at text, kafka_partition integer, kafka_offset bigint,
    pack integer, start integer, length integer, has_tags boolean, event_type text, warnings text[], failed_tests text[],
    run_facets text, statement_id uuid);
CREATE TYPE store.run_change AS (
    id uuid, job_id uuid, first_event_at text, last_event_at text, started_at text, ended_at text, event_count integer,
    nominal_start text, nominal_end text, parent_run_id uuid, root_run_id uuid, types smallint, job_conflict boolean,
    has_one_attempt boolean, has_datasets boolean, job_key bytea, parent_key bytea, nominal_key bytea, errors jsonb,
    map_index integer, running_since text, running_at text, reported_start text, task_states bytea);
CREATE TYPE store.use_change AS (
    run_id uuid, is_output boolean, dataset_id uuid, job_id uuid, first_seen text, last_seen text, declared_by uuid,
    declared_at text, flags smallint, source_facets text, facets jsonb, row_count bigint, byte_count bigint,
    schema_rank smallint, schema_at text, schema_id uuid, version text, passed_tests text, failed_tests text);
CREATE TYPE store.version_change AS (
    run_id uuid, is_output boolean, dataset_id uuid, job_id uuid, version text, version_id uuid);
CREATE TYPE store.declaration_change AS (schema_id uuid, at text, event_id uuid);
CREATE TYPE store.name_change AS (id uuid, namespace text, name text, seen_at text, latest text);
CREATE TYPE store.letter_change AS (
    id uuid, kafka_topic text, kafka_partition integer, kafka_offset bigint, element integer, reason text,
    detail text, target text, key bytea, value bytea, header_names text[], header_values bytea[]);
