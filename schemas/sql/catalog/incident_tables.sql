-- Incidents, and what they are judged by. The rules are in `ingester.rules.incidents`.

-- Each successful write of a node. The nil run stands for a pruned one that the node's rhythm is still learned from.
CREATE TABLE store.writes (
    node_id   uuid NOT NULL,
    at        timestamptz NOT NULL,
    run_id    uuid NOT NULL,
    row_count bigint,
    PRIMARY KEY (node_id, at, run_id)
);

-- The next write of each node that has a rhythm. `ingester.rules.incidents.late.Watch` explains the columns.
CREATE TABLE store.expected_writes (
    node_id     uuid PRIMARY KEY,
    written_at  timestamptz NOT NULL,
    period      bigint NOT NULL,
    expected_at timestamptz NOT NULL,
    late_at     timestamptz NOT NULL,
    check_at    timestamptz NOT NULL,
    incident_id uuid,
    dag_id      uuid,
    is_retired  boolean NOT NULL
);
CREATE INDEX expected_writes_by_alarm ON store.expected_writes (check_at);
CREATE INDEX expected_writes_by_incident ON store.expected_writes (incident_id) WHERE incident_id IS NOT NULL;
CREATE INDEX expected_writes_by_dag ON store.expected_writes (dag_id) WHERE dag_id IS NOT NULL;

-- When to look again at a job that may have a run with no end, and when that run will be stuck, if that is known.
CREATE TABLE store.job_alarms (
    job_id   uuid PRIMARY KEY,
    check_at timestamptz NOT NULL,
    stuck_at timestamptz
);
CREATE INDEX job_alarms_by_time ON store.job_alarms (check_at);

-- The runs that failed a test in a row. The twin of `ingester.rules.incidents.tests.Streak`.
CREATE TABLE store.test_streaks (
    incident_id   uuid NOT NULL,
    test          bigint NOT NULL,
    began_at      timestamptz NOT NULL,
    first_at      timestamptz NOT NULL,
    first_run     uuid NOT NULL,
    last_began_at timestamptz NOT NULL,
    last_at       timestamptz NOT NULL,
    last_run      uuid NOT NULL,
    node_id       uuid NOT NULL,
    until         timestamptz NOT NULL,
    passed_at     timestamptz,
    passed_by     uuid,
    PRIMARY KEY (incident_id, test, began_at, first_at)
);
CREATE INDEX test_streaks_by_node ON store.test_streaks (node_id, until);

-- When a column was gone, or had another type. The twin of `ingester.rules.incidents.columns.Absence`.
CREATE TABLE store.column_absences (
    incident_id uuid NOT NULL,
    changed_at  timestamptz NOT NULL,
    by_id       uuid NOT NULL,
    content_id  uuid NOT NULL,
    position    integer NOT NULL,
    run_id      uuid,
    field       text NOT NULL,
    change      text NOT NULL,
    old_type    text,
    new_type    text,
    node_id     uuid NOT NULL,
    until       timestamptz NOT NULL,
    next_at     timestamptz NOT NULL,
    PRIMARY KEY (incident_id, changed_at, by_id, content_id, position)
);
CREATE INDEX column_absences_by_node ON store.column_absences (node_id, next_at);

-- Nodes whose runs decide whether a column that has left another node is still read.
CREATE TABLE store.column_watchers (
    node_id   uuid NOT NULL,
    source_id uuid NOT NULL,
    until     timestamptz NOT NULL,  -- later runs decide nothing
    PRIMARY KEY (node_id, source_id)
);
CREATE INDEX column_watchers_by_source ON store.column_watchers (source_id);

-- `ingester.rules.incidents.Incident` explains the columns.
CREATE TABLE store.incidents (
    id         uuid PRIMARY KEY,
    kind       text NOT NULL,
    subject_id uuid NOT NULL,
    job_id     uuid,
    node_id    uuid,
    run_id     uuid,
    began_at   timestamptz NOT NULL,
    opened_at  timestamptz NOT NULL,
    closed_at  timestamptz,
    summary    text NOT NULL,
    detail     text,
    origins    uuid[] NOT NULL,
    rests_on   uuid[] NOT NULL,
    CONSTRAINT incident_has_one_subject CHECK ((job_id IS NULL) <> (node_id IS NULL))
);
CREATE INDEX incidents_by_subject ON store.incidents (subject_id, (coalesce(closed_at, 'infinity')));
CREATE INDEX incidents_by_kind ON store.incidents (kind, closed_at);
CREATE INDEX incidents_that_closed ON store.incidents (closed_at DESC) WHERE closed_at IS NOT NULL;
CREATE INDEX incidents_that_are_open ON store.incidents (opened_at) WHERE closed_at IS NULL;

-- What people have said. It outlives a rebuild, since an incident keeps its id.
CREATE TABLE store.incident_acks (
    incident_id     uuid PRIMARY KEY,
    acknowledged_at timestamptz NOT NULL DEFAULT now()
);

-- The outbox: each opening and closing, in order, until it has been passed on.
CREATE TABLE store.incident_changes (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    noticed_at   timestamptz NOT NULL DEFAULT now(),
    incident     store.incidents NOT NULL,
    is_withdrawn boolean NOT NULL  -- it was not fixed: it never was one, is part of another, or is no longer watched
);

-- Written by workers. All that Kafka held of a topic at `heard_until` had been stored by `noted_at`.
CREATE TABLE store.watermarks (
    topic       text PRIMARY KEY,
    heard_until timestamptz NOT NULL,
    noted_at    timestamptz NOT NULL,
    checked_at  timestamptz NOT NULL,  -- when a worker last looked, whatever it found
    lag         bigint                 -- the messages that waited then, if Kafka said
) WITH (fillfactor = 20);

CREATE INDEX run_datasets_tested ON store.run_datasets (dataset_id, first_seen) WHERE passed_tests IS NOT NULL OR failed_tests IS NOT NULL;
CREATE INDEX field_changes_by_node ON store.field_changes (node_id, changed_at);
