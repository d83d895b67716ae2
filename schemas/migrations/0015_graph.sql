-- Edges become job versions. The rebuild that follows derives those from the stored events. Until it ends, the old
-- edges stand in for them, as versions of runs that do not exist.

ALTER TABLE store.notes RENAME TO facet_history;
ALTER INDEX store.notes_pkey RENAME TO facet_history_pkey;
ALTER INDEX store.notes_by_dataset RENAME TO facet_history_by_dataset;
ALTER INDEX store.notes_by_content RENAME TO facet_history_by_content;
ALTER TABLE store.findings RENAME TO test_results;
ALTER INDEX store.findings_pkey RENAME TO test_results_pkey;
ALTER TABLE store.runs ADD is_spark boolean NOT NULL DEFAULT false, ADD attempt_types smallint;

ALTER TABLE store.column_edges RENAME note_id TO history_id;
ALTER TABLE store.column_edges DROP job_id;
CREATE OR REPLACE FUNCTION store.field_key(field text) RETURNS integer IMMUTABLE PARALLEL SAFE
RETURN coalesce(hashtext(lower(field COLLATE "C")), 0);
DROP INDEX store.column_edges_by_source, store.column_edges_by_target;
CREATE INDEX column_edges_by_source ON store.column_edges (source_id, store.field_key(source_field));
CREATE INDEX column_edges_by_target ON store.column_edges (target_id, store.field_key(target_field));

CREATE TABLE store.job_versions (
    id            uuid PRIMARY KEY,
    job_id        uuid NOT NULL,
    digest        bigint NOT NULL,  -- of its rows in `job_version_datasets`
    size          integer NOT NULL,  -- and their number
    has_inputs    boolean NOT NULL,
    is_explicit   boolean NOT NULL,  -- the job's `lineage` facet speaks for the whole run
    first_seen    timestamptz,
    last_seen     timestamptz,
    completed_at  timestamptz,
    open_at       timestamptz,
    declared_at   timestamptz,
    latest_run_id uuid,
    completed_by  uuid,
    open_by       uuid,
    UNIQUE (job_id, digest)
) WITH (fillfactor = 50);

CREATE TABLE store.job_version_datasets (
    version_id uuid NOT NULL,
    dataset_id uuid NOT NULL,
    is_output  boolean NOT NULL,
    traits     smallint NOT NULL,
    claims     uuid[] NOT NULL,  -- sorted: the rows of `facet_history` that name its sources
    PRIMARY KEY (version_id, is_output, dataset_id)
);
CREATE INDEX job_version_datasets_by_dataset ON store.job_version_datasets (dataset_id, is_output, version_id);

CREATE TABLE store.job_version_claims (
    history_id uuid NOT NULL,
    dataset_id uuid NOT NULL,
    version_id uuid NOT NULL,
    PRIMARY KEY (history_id, dataset_id, version_id)
);

CREATE TABLE store.job_version_runs (
    run_id     uuid NOT NULL,
    job_id     uuid NOT NULL,
    version_id uuid NOT NULL,
    first_seen timestamptz NOT NULL,
    last_seen  timestamptz NOT NULL,
    at         timestamptz NOT NULL,  -- its end, or else `last_seen`
    status     "char" NOT NULL,       -- open, completed, failed or declared, by its first letter
    PRIMARY KEY (run_id, job_id)
);
CREATE INDEX job_version_runs_by_time ON store.job_version_runs (version_id, status, at, run_id);
CREATE INDEX job_version_runs_trailing ON store.job_version_runs (version_id, last_seen, run_id) WHERE last_seen > at;

CREATE TABLE store.claimed_edges (
    history_id uuid NOT NULL,
    target_id  uuid NOT NULL,
    source_id  uuid NOT NULL,
    evidence   text NOT NULL,  -- lineage, column_lineage or rename
    PRIMARY KEY (history_id, target_id, source_id)
);
CREATE INDEX claimed_edges_by_source ON store.claimed_edges (source_id);
CREATE INDEX renames_by_source ON store.claimed_edges (source_id) WHERE evidence = 'rename';
CREATE INDEX renames_by_target ON store.claimed_edges (target_id) WHERE evidence = 'rename';

INSERT INTO store.claimed_edges (history_id, target_id, source_id, evidence)
SELECT note_id, target_id, source_id, 'lineage' FROM store.stated_edges WHERE source_id <> store.nobody()
UNION
SELECT history_id, target_id, source_id, 'column_lineage' FROM store.column_edges WHERE NOT is_stated
UNION
SELECT id, dataset_id, store.name_id(detail ->> 'namespace', detail ->> 'name'), 'rename'
FROM store.facet_history WHERE detail ->> 'change' = 'RENAME' AND detail ? 'name';

INSERT INTO store.datasets (id, namespace, name, facets)
SELECT store.name_id(detail ->> 'namespace', detail ->> 'name'), detail ->> 'namespace', detail ->> 'name', '{}'
FROM store.facet_history WHERE detail ->> 'change' = 'RENAME' AND detail ? 'name'
ON CONFLICT DO NOTHING;

INSERT INTO store.job_version_datasets (version_id, dataset_id, is_output, traits, claims)
SELECT flow_id, dataset_id, is_output,
       CASE WHEN is_output AND EXISTS (SELECT FROM store.stated_edges WHERE target_id = dataset_id AND job_id = f.job_id)
            THEN 192 ELSE 64 END, '{}'::uuid[]
FROM store.flow_datasets JOIN store.flows f ON f.id = flow_id
UNION ALL
SELECT history_id, target_id, true, CASE WHEN bool_or(evidence = 'lineage') THEN 192 ELSE 64 END, ARRAY[history_id]
FROM store.claimed_edges WHERE evidence <> 'rename' GROUP BY history_id, target_id;

INSERT INTO store.job_version_claims (history_id, dataset_id, version_id)
SELECT unnest(claims), dataset_id, version_id FROM store.job_version_datasets;

INSERT INTO store.job_version_runs (run_id, job_id, version_id, first_seen, last_seen, at, status)
SELECT id, job_id, id, last_seen, last_seen, last_seen, 'c'::"char" FROM store.flows
UNION ALL
SELECT id, job_id, id, first_seen, last_seen, last_seen, 'o' FROM store.facet_history
WHERE id IN (SELECT history_id FROM store.job_version_claims);

INSERT INTO store.job_versions (id, job_id, digest, size, has_inputs, is_explicit, first_seen, last_seen, latest_run_id,
                                completed_at, completed_by, open_at, open_by)
SELECT version_id, job_id, uuid_hash_extended(version_id, 0), size, has_inputs, false, first_seen, last_seen, run_id,
       CASE status WHEN 'c' THEN at END, CASE status WHEN 'c' THEN run_id END,
       CASE status WHEN 'o' THEN at END, CASE status WHEN 'o' THEN run_id END
FROM store.job_version_runs
JOIN (SELECT version_id, count(*) AS size, bool_or(NOT is_output) AS has_inputs
      FROM store.job_version_datasets GROUP BY version_id) AS summed USING (version_id);

DROP TABLE store.flows, store.flow_datasets, store.stated_edges;

ALTER TYPE lineage.followed_edge
    ADD ATTRIBUTE is_current boolean, ADD ATTRIBUTE evidence text, ADD ATTRIBUTE first_seen timestamptz;
COMMENT ON TYPE lineage.followed_edge IS 'An edge between canonical names. `depth` is 1 for those that touch the start. `is_current` and `evidence` are as in `dataset_edges`.';
CREATE TYPE lineage.followed_column_edge AS (
    source_namespace text, source_name text, source_field text, target_namespace text, target_name text,
    target_field text, job_namespace text, job_name text, type text, subtype text, masking boolean,
    last_seen timestamptz, depth integer, is_current boolean, first_seen timestamptz);
COMMENT ON TYPE lineage.followed_column_edge IS 'An edge between the fields of canonical names, as in `column_edges`. `depth` is 1 for those that touch the start.';
