"""The twins of the tables in `schemas/sql/catalog/incident_tables.sql`."""

from typing import NamedTuple

from ingester.projector.session import Table
from ingester.rules.basics import Id, Time
from ingester.rules.incidents import Incident
from ingester.rules.incidents.columns import Absence
from ingester.rules.incidents.late import Watch
from ingester.rules.incidents.tests import Streak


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
TEST_STREAKS = Table("test_streaks", Streak, key=4)
COLUMN_ABSENCES = Table("column_absences", Absence, key=5)
COLUMN_WATCHERS = Table("column_watchers", ColumnWatcher, key=2)
