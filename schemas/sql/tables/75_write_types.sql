-- What a worker sends: the twins of `ingester.store.row_types`.
-- Times arrive as text, since the driver would send the years 0001 and 9999 as infinities.

CREATE TYPE store.facet_change AS (id uuid, at text, deleted boolean, place text, name text, normal jsonb, body jsonb);
CREATE TYPE store.facet_list AS (at text, is_of_run boolean, ids text);
CREATE TYPE store.event_change AS (
    id uuid, event_time text, kafka_topic text, kafka_partition integer, kafka_offset bigint, run_id uuid,
    job_id uuid, event_type text, producer text, warnings text[], facet_ids text, skeleton text);
CREATE TYPE store.run_change AS (
    id uuid, job_id uuid, first_stamp text, last_event_at text, started_at text, ended_at text,
    event_count integer, types smallint, job_conflict boolean, is_spark boolean, parent_run_id uuid,
    root_run_id uuid, facets jsonb, has_datasets boolean, nominal_start text, nominal_end text);
CREATE TYPE store.use_change AS (
    run_id uuid, is_output boolean, dataset_id uuid, job_id uuid, first_seen text, last_seen text,
    declared_at text, traits smallint, claims text, facets jsonb, schema_rank smallint, schema_at text,
    schema_id uuid, version text);
CREATE TYPE store.version_change AS (
    run_id uuid, is_output boolean, dataset_id uuid, job_id uuid, version text, version_id uuid);
CREATE TYPE store.history_change AS (
    id uuid, dataset_id uuid, job_id uuid, content_id uuid, first_seen text, last_seen text, facet_id uuid,
    first_read text, last_read text, is_written boolean, declarations text);
CREATE TYPE store.test_change AS (dataset_id uuid, test_id uuid, stamp text, run_id uuid, result jsonb, due_at text);
CREATE TYPE store.edge_change AS (
    job_id uuid, is_output boolean, dataset_id uuid, first_seen text, last_seen text);
CREATE TYPE store.named_change AS (
    id uuid, namespace text, name text, first_seen text, last_seen text, facets jsonb, parent text[]);
CREATE TYPE store.letter_change AS (
    id uuid, kafka_topic text, kafka_partition integer, kafka_offset bigint, element integer, reason text,
    detail text, target text, key bytea, value bytea, header_names text[], header_values bytea[]);
