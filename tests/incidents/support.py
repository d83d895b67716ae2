"""Events that are dated back from now, since what is late or stuck goes by the real clock."""

from datetime import UTC, datetime, timedelta
from itertools import count

from ingester.projector.incidents.clock import note_watermarks
from tests.store.relations.build import ask, copy

HOUR, DAY = 60, 1440  # minutes
_runs = count(1000)


class Clock:
    def __init__(self):
        self.now = datetime.now(UTC).replace(microsecond=0)

    def ago(self, minutes):
        return self.now - timedelta(minutes=minutes)

    def event(self, inputs, outputs, ago, type="COMPLETE", job=None, run=None, **fields):
        """The job is named after what it writes."""
        event = copy(inputs, outputs, run or next(_runs), 0, type, job or f"make_{outputs}", **fields)
        return event | {"eventTime": self.ago(ago).isoformat()}

    def run(self, inputs, outputs, ago, type="COMPLETE", takes=2, **fields):
        """One that ended so long ago."""
        fields = {"run": next(_runs)} | fields
        return [
            self.event(inputs, outputs, ago + takes, "START", **fields),
            self.event(inputs, outputs, ago, type, **fields),
        ]

    def regular(self, inputs, outputs, ago, every=HOUR, times=10, **fields):
        return [e for n in range(times) for e in self.run(inputs, outputs, ago + n * every, **fields)]


async def hear(store, behind=0):
    """As a worker does that has stored all that Kafka held so many minutes ago."""
    await note_watermarks(store.connection, {"events": 60 * behind})
    await store.catch_up()


async def live(store, *events):
    await store.write(*events)
    await hear(store)


async def open_ones(store, columns="kind, name"):
    return await ask(store, f"SELECT {columns} FROM lineage.incidents WHERE closed_at IS NULL ORDER BY name")


async def closed_ones(store, columns="kind, name, closed_at"):
    return await ask(
        store, f"SELECT {columns} FROM lineage.incidents WHERE closed_at IS NOT NULL ORDER BY closed_at"
    )


async def affected(store):
    return await ask(store, "SELECT name, depth FROM lineage.incident_datasets ORDER BY 1, 2")


async def changes(store):
    """The outbox."""
    return await ask(
        store,
        """SELECT (incident).kind, CASE WHEN is_withdrawn THEN 'withdrawn'
                                        WHEN (incident).closed_at IS NULL THEN 'opened' ELSE 'closed' END
           FROM store.incident_changes ORDER BY id""",
    )
