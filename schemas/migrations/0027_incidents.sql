-- Incidents, and what they are judged by. `schemas/sql/catalog/incident_tables.sql` explains each table.

CREATE TABLE store.writes (
    node_id   uuid NOT NULL,
    at        timestamptz NOT NULL,
    run_id    uuid NOT NULL,
    row_count bigint,
    PRIMARY KEY (node_id, at, run_id)
);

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

CREATE TABLE store.job_alarms (
    job_id   uuid PRIMARY KEY,
    check_at timestamptz NOT NULL,
    stuck_at timestamptz
);
CREATE INDEX job_alarms_by_time ON store.job_alarms (check_at);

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

CREATE TABLE store.column_watchers (
    node_id   uuid NOT NULL,
    source_id uuid NOT NULL,
    until     timestamptz NOT NULL,
    PRIMARY KEY (node_id, source_id)
);
CREATE INDEX column_watchers_by_source ON store.column_watchers (source_id);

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

CREATE TABLE store.incident_acks (
    incident_id     uuid PRIMARY KEY,
    acknowledged_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE store.incident_changes (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    noticed_at   timestamptz NOT NULL DEFAULT now(),
    incident     store.incidents NOT NULL,
    is_withdrawn boolean NOT NULL
);

CREATE TABLE store.watermarks (
    topic       text PRIMARY KEY,
    heard_until timestamptz NOT NULL,
    noted_at    timestamptz NOT NULL,
    checked_at  timestamptz NOT NULL,
    lag         bigint
) WITH (fillfactor = 20);

CREATE INDEX run_datasets_tested ON store.run_datasets (dataset_id, first_seen) WHERE passed_tests IS NOT NULL OR failed_tests IS NOT NULL;
CREATE INDEX field_changes_by_node ON store.field_changes (node_id, changed_at);

CREATE TABLE store.leases (
    name   text PRIMARY KEY,
    holder uuid NOT NULL,
    until  timestamptz NOT NULL
) WITH (fillfactor = 20);

CREATE TABLE store.notices (
    incident_id uuid PRIMARY KEY,
    is_open     boolean NOT NULL,
    noticed_at  timestamptz NOT NULL,
    story       jsonb
);

CREATE TABLE store.deliveries (
    incident_id uuid NOT NULL REFERENCES store.notices ON DELETE CASCADE,
    target      text NOT NULL,
    told_at     timestamptz,
    PRIMARY KEY (incident_id, target)
);
