"""The twins of the tables in `schemas/sql/catalog/incident_tables.sql`."""

from typing import NamedTuple

from ingester.projector.session import Table
from ingester.rules.basics import Id, Time
from ingester.rules.incidents import Incident
from ingester.rules.incidents.late import Watch


class ColumnWatcher(NamedTuple):
    node_id: Id
    source_id: Id
    until: Time


class JobAlarm(NamedTuple):
    job_id: Id
    check_at: Time
    stuck_at: Time | None


INCIDENTS = Table("incidents", Incident)
WATCHES = Table("expected_writes", Watch)
JOB_ALARMS = Table("job_alarms", JobAlarm)
COLUMN_WATCHERS = Table("column_watchers", ColumnWatcher, key=2)
