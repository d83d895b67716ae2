-- The catalog: what the rules in `ingester/rules` conclude from the facts. Only the projector writes it, and each table
-- has a twin in `ingester.projector.tables`. A node is a canonical name: see `name_tables.sql`.

CREATE TYPE store.urgency AS ENUM (
    'batch',    -- a worker has just stored it
    'backlog',  -- history that must be looked at again
    'repair',   -- the same, trusting no row of the catalog
    'sweep');   -- ends a repair, and removes what nothing refers to

-- What has changed, and the catalog does not show yet. Transactions commit out of order, so there is no cursor: the
-- projector deletes the rows that it takes.
CREATE TABLE store.queue (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    urgency       store.urgency NOT NULL,
    queued_at     timestamptz NOT NULL DEFAULT clock_timestamp(),  -- of the change that it follows from
    due_at        timestamptz NOT NULL DEFAULT '-infinity',
    run_ids       uuid[] NOT NULL DEFAULT '{}',
    job_ids       uuid[] NOT NULL DEFAULT '{}',
    name_ids      uuid[] NOT NULL DEFAULT '{}',  -- datasets whose canonical name may have changed
    dataset_ids   uuid[] NOT NULL DEFAULT '{}',  -- datasets whose own facts have
    changes       bytea,                         -- a batch's `ingester.model.shared.Shared`, in MessagePack
    held_ids      uuid[] NOT NULL DEFAULT '{}',  -- events and datasets that those need, and no run keeps from a prune
    in_rebuild    boolean NOT NULL DEFAULT false -- they count towards `rederived` too
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off);
ALTER TABLE store.queue ALTER run_ids SET STORAGE EXTERNAL, ALTER job_ids SET STORAGE EXTERNAL,
    ALTER name_ids SET STORAGE EXTERNAL, ALTER dataset_ids SET STORAGE EXTERNAL,
    ALTER held_ids SET STORAGE EXTERNAL;  -- hashes do not compress
DO $$
BEGIN
    ALTER TABLE store.queue ALTER changes SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;
END $$;
CREATE INDEX queue_in_order ON store.queue ((urgency = 'batch'), id);

-- Runs, jobs and datasets with an event that is dated too far ahead to count yet.
CREATE TABLE store.deferred (
    id      uuid NOT NULL,
    subject text NOT NULL,
    due_at  timestamptz NOT NULL,
    PRIMARY KEY (id, subject)
);
CREATE INDEX deferred_by_time ON store.deferred (due_at);

-- What a stage of the projector could not handle. It is tried again when it changes, and now and then.
CREATE TABLE store.projection_errors (
    stage     text NOT NULL,
    id        uuid NOT NULL,
    error     text NOT NULL,  -- its kind, never its text
    failed_at timestamptz NOT NULL,
    changes   bytea,          -- its part of the queue's, if they could not be merged
    PRIMARY KEY (stage, id)
);

-- What the rules take from a job. When it changes, all the job's runs are projected again.
CREATE TABLE store.job_kinds (
    job_id   uuid PRIMARY KEY,
    job_node uuid NOT NULL,
    job_type text,              -- null unless a rule tells it from the others
    replaces boolean NOT NULL,  -- each of its writes replaces the whole dataset
    is_stream boolean NOT NULL,
    wraps    boolean NOT NULL,  -- a run beside it makes its writes, and reports them too
    router   text               -- its integration, if that tells which inputs go to which output
);

-- The runs that `runs` does not describe: those that were tried again, that their parent overrules or that jobs share,
-- streams, and those with an event that counts for nothing yet. `ingester.rules.outcomes.Run` says what the columns mean.
CREATE TABLE store.run_attempts (
    run_id        uuid PRIMARY KEY,
    outcome       text,  -- null if no event counts
    last_seen     timestamptz,
    ended_at      timestamptz,
    cleared_at    timestamptz,
    is_stopped    boolean NOT NULL,
    running_since timestamptz,
    running_at    timestamptz
);

-- Each job's part of a run that several share.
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

-- The successes of the jobs that a site's rule renames. One canonical job may have a job for each run.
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

-- A job version is one distinct thing that runs of a job have done: which datasets they read and wrote, and how. It
-- stands for all their edges, so a run of 1,000 inputs and 1,000 outputs costs 4,000 rows, and each repetition one.
-- Its id is a hash of all that the rules take from such a run. The nil job has what came with no job.
CREATE TABLE store.job_versions (
    id            uuid PRIMARY KEY,
    job_id        uuid NOT NULL,
    job_node      uuid NOT NULL,
    shape_id      uuid NOT NULL,  -- a hash of the facts alone
    listed_id     uuid,           -- a hash of its inputs and outputs alone: `version_id` in schema `lineage`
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

CREATE TYPE store.run_status AS ENUM ('open', 'completed', 'failed', 'declared');  -- the last is an event with no run

-- The version of each run that has datasets, for each job that it names.
CREATE TABLE store.job_version_runs (
    run_id     uuid NOT NULL,
    job_id     uuid NOT NULL,
    version_id uuid NOT NULL,
    status     store.run_status NOT NULL,
    first_seen timestamptz NOT NULL,
    last_seen  timestamptz NOT NULL,
    at         timestamptz NOT NULL,  -- a stream's latest RUNNING, else its end, else `last_seen`
    cohort     uuid,                  -- its parent, if it is an instance of a mapped task
    magnitude  smallint,              -- of a stream's that has written: `at` is less than 16 to this power seconds after `first_seen`
    PRIMARY KEY (run_id, job_id)
);
CREATE INDEX job_version_runs_by_time ON store.job_version_runs (version_id, status, at, run_id);
CREATE INDEX job_version_runs_trailing ON store.job_version_runs (version_id, last_seen, run_id) WHERE last_seen > at;
CREATE INDEX job_version_runs_by_length ON store.job_version_runs (version_id, magnitude, at) WHERE magnitude IS NOT NULL;

-- Each dataset that a job version changes. `ingester.rules.versions.Output` says what the flags mean.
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
    first_seen     timestamptz NOT NULL,  -- these five are the version's
    last_seen      timestamptz NOT NULL,
    completed_at   timestamptz,
    completed_by   uuid,
    declared_at    timestamptz,
    is_current     boolean NOT NULL,
    is_only        boolean NOT NULL,      -- no other version of the job has this output, so its edges need no grouping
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

-- An output has an edge from each member of its source set, and one for each member of its column set.
CREATE TABLE store.output_sources (
    set_id      uuid NOT NULL,
    source_id   uuid NOT NULL,
    evidence    text NOT NULL,  -- lineage, rename, inputs or column_lineage
    source_node uuid NOT NULL,
    PRIMARY KEY (set_id, source_id, evidence)
);
CREATE INDEX output_sources_by_node ON store.output_sources (source_node);
CREATE INDEX output_sources_by_dataset ON store.output_sources (source_id);
CREATE INDEX output_sources_renamed ON store.output_sources (source_node) WHERE evidence = 'rename';

CREATE TABLE store.output_columns (
    set_id       uuid NOT NULL,
    id           uuid NOT NULL,     -- a hash of the rest
    source_id    uuid NOT NULL,
    source_node  uuid NOT NULL,
    source_field text NOT NULL,
    target_field text,
    type         text,
    subtype      text,
    masking      boolean,
    is_stated    boolean NOT NULL,  -- from `lineage` rather than `columnLineage`
    is_inferred  boolean NOT NULL,  -- from SQL
    is_carried   boolean NOT NULL,  -- over a RENAME
    PRIMARY KEY (set_id, id)
);
CREATE INDEX output_columns_by_target ON store.output_columns (set_id, store.field_key(target_field));
CREATE INDEX output_columns_by_node ON store.output_columns (source_node, store.field_key(source_field));
CREATE INDEX output_columns_by_dataset ON store.output_columns (source_id);

-- When an output's edges were current because of its runs of one status, unless its node was a dead end.
CREATE TABLE store.output_intervals (
    version_id uuid NOT NULL,
    target_id  uuid NOT NULL,
    status     store.run_status NOT NULL,
    since      timestamptz NOT NULL,
    until      timestamptz NOT NULL,  -- infinity while it lasts
    node_id    uuid NOT NULL,
    job_node   uuid NOT NULL,
    PRIMARY KEY (version_id, target_id, status, since)
);
CREATE INDEX output_intervals_by_node ON store.output_intervals (node_id, until);
CREATE INDEX output_intervals_declared ON store.output_intervals (job_node, until) WHERE status = 'declared';

-- When a node was dropped. And when it was a dead end: dropped or temporary, with no current edge that led on.
CREATE TABLE store.node_intervals (
    node_id     uuid NOT NULL,
    is_dead_end boolean NOT NULL,
    since       timestamptz NOT NULL,
    until       timestamptz NOT NULL,
    PRIMARY KEY (node_id, is_dead_end, since)
);
CREATE INDEX node_intervals_by_end ON store.node_intervals (node_id, until);

-- The CREATEs with no source that did create their dataset, and so are writes.
CREATE TABLE store.creations (
    run_id     uuid NOT NULL,
    job_id     uuid NOT NULL,
    dataset_id uuid NOT NULL,
    node_id    uuid NOT NULL,
    began_at   timestamptz NOT NULL,
    ended_at   timestamptz,  -- if the run has completed
    has_count  boolean NOT NULL,
    PRIMARY KEY (run_id, job_id, dataset_id, node_id)
);
CREATE INDEX creations_by_start ON store.creations (node_id, began_at);
CREATE INDEX creations_by_end ON store.creations (node_id, ended_at, run_id) WHERE ended_at IS NOT NULL;

-- The writes that a run beside them reports too, from before they begin until after they end.
CREATE TABLE store.wrapped_writes (
    run_id     uuid NOT NULL,
    node_id    uuid NOT NULL,
    wrapper_id uuid NOT NULL,
    ended_at   timestamptz NOT NULL,  -- the wrapper's
    PRIMARY KEY (run_id, node_id, wrapper_id)
);
CREATE INDEX wrapped_writes_by_node ON store.wrapped_writes (node_id, ended_at);

-- The row count that the last RENAME to a node has carried over from its old name.
CREATE TABLE store.carried (
    node_id    uuid PRIMARY KEY,
    run_id     uuid NOT NULL,
    began_at   timestamptz NOT NULL,
    ended_at   timestamptz NOT NULL,
    row_count  bigint,
    rests_on   uuid[] NOT NULL  -- the runs and events that gave it, for a prune to spare
);

-- Likewise the schema of each RENAME that sent none with types.
CREATE TABLE store.carried_schemas (
    node_id    uuid NOT NULL,
    at         timestamptz NOT NULL,
    run_id     uuid NOT NULL,
    content_id uuid NOT NULL,
    rests_on   uuid[] NOT NULL,
    PRIMARY KEY (node_id, at, run_id)
);

-- What each name of a node has last said of it, where it has said anything. A copy, so that a node with 20,000
-- partitions is read in one scan.
CREATE TABLE store.member_facts (
    dataset_id        uuid PRIMARY KEY,
    node_id           uuid NOT NULL,
    change_key        text COLLATE "C",  -- of its `lifecycleStateChange` facet
    dropped_at        timestamptz,       -- if that is a DROP
    schema_key        text COLLATE "C",
    is_schema_deleted boolean NOT NULL,
    counted_at        timestamptz,       -- by its `dataQualityMetrics` facet
    row_count         bigint,
    pruned_write_at   timestamptz,
    pruned_version    text,
    is_view           boolean NOT NULL
) WITH (fillfactor = 70);
CREATE INDEX member_facts_by_node ON store.member_facts (node_id);

-- Likewise, when each schema of each name was first and last written, and read. `_by` is a run or another event.
CREATE TABLE store.member_schemas (
    schema_id  uuid PRIMARY KEY,  -- its row of `facet_history`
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
    is_temporary      boolean NOT NULL,  -- these two are as they were when its rows were made
    is_case_sensitive boolean NOT NULL,
    written_at        timestamptz,
    written_by        uuid,
    version           text,
    dropped_at        timestamptz,
    row_count         bigint,
    row_count_at      timestamptz,
    counted_by        uuid,
    is_refreshed      boolean NOT NULL   -- by runs, unlike a view
) WITH (fillfactor = 70);

-- The current fields are the rows of `fields` with this content. One that merges several schemas is the projector's.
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

-- Each write of a schema that had not been met since the last change. A new write is compared from here on.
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
    at         timestamptz NOT NULL,  -- these three are the turn's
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

-- Each run, or job's part of one, that failed, or reported a failed test that is still the latest result.
CREATE TABLE store.failed_runs (
    run_id           uuid NOT NULL,
    job_id           uuid NOT NULL,
    job_type         text,
    outcome          text NOT NULL,
    has_failed       boolean NOT NULL,
    began_at         timestamptz NOT NULL,
    failed_at        timestamptz NOT NULL,
    missed_since     timestamptz NOT NULL,  -- a write from then on makes up for it
    map_index        integer NOT NULL,
    has_failing_test boolean NOT NULL,
    failed_tests     text[] NOT NULL,
    message_id       uuid,           -- a hash of its error message
    gist_id          uuid,           -- the same without numbers and ids
    work_id          uuid NOT NULL,  -- a hash of what it set out to do
    subject_id       uuid NOT NULL,  -- the same, whichever outputs it named
    job_node         uuid NOT NULL,
    root_id          uuid NOT NULL,  -- the top of its tree
    branch_id        uuid NOT NULL,  -- the child of the top that it is or is below; else the top
    root_namespace   text NOT NULL,
    root_name        text NOT NULL,
    is_cause         boolean NOT NULL,  -- it was not retried, and does not only echo another failure
    was_cause        boolean NOT NULL,  -- it is one, or would be but for a retry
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

-- Canonical jobs with a failure that stands, and when their last success began: -infinity if they have none. It spares a search
-- back through all the failures.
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

-- What each failed run should have written, or found to fail a test.
CREATE TABLE store.missed_writes (
    run_id      uuid NOT NULL,
    job_id      uuid NOT NULL,
    node_id     uuid NOT NULL,
    is_tested   boolean NOT NULL,
    since       timestamptz NOT NULL,
    waits_until timestamptz,  -- where a write or passed test of the node counts as the run's success: its time, or infinity
    is_cause    boolean NOT NULL,  -- the run's
    failed_tests bigint[],  -- where it is tested, all that the run failed
    PRIMARY KEY (run_id, job_id, node_id, is_tested)
);
CREATE INDEX missed_writes_by_node ON store.missed_writes (node_id, is_tested, since, run_id, job_id);
CREATE INDEX missed_writes_of_causes ON store.missed_writes (node_id, is_tested, since, run_id, job_id) WHERE is_cause;
CREATE INDEX missed_writes_waiting ON store.missed_writes (node_id, is_tested, waits_until) WHERE waits_until IS NOT NULL;

-- For each of those nodes, the latest cause. `ingester.rules.staleness` explains this table and the next two.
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

-- Those nodes and all that is currently downstream. One is stale today if `until` is infinity.
CREATE TABLE store.stale_nodes (
    node_id   uuid PRIMARY KEY,
    until     timestamptz NOT NULL,
    until_by  uuid NOT NULL,
    root_id   uuid NOT NULL,
    is_tested boolean NOT NULL,
    depth     integer NOT NULL
);
CREATE INDEX stale_nodes_by_root ON store.stale_nodes (root_id) WHERE until = 'infinity';

-- Each recovery of its sources that one of those has waited on, and its first write after that.
CREATE TABLE store.stale_waits (
    node_id  uuid NOT NULL,
    since    timestamptz NOT NULL,
    since_by uuid NOT NULL,
    until    timestamptz NOT NULL,
    until_by uuid NOT NULL,
    PRIMARY KEY (node_id, since, since_by)
);

-- A run's old parent no longer has it below. Only the row knows which that was, when two workers change it at once.
CREATE FUNCTION store.queue_old_parent() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO store.queue (urgency, run_ids) VALUES ('batch', ARRAY[OLD.parent_run_id]);
    RETURN NULL;
END $$;
CREATE TRIGGER reparented AFTER UPDATE ON store.runs FOR EACH ROW
WHEN (OLD.parent_run_id IS DISTINCT FROM NEW.parent_run_id AND OLD.parent_run_id IS NOT NULL) EXECUTE FUNCTION store.queue_old_parent();

CREATE VIEW store.catalog_lock AS SELECT;  -- whoever holds it is the projector
