"""Archives in this process, and compares the tables with what Postgres gave."""

import itertools
import json
from datetime import UTC, datetime, timedelta
from uuid import UUID

from ingester.archive.catalog import EDGES, USES, Archive
from ingester.archive.table import Table
from ingester.operations.archive import copying, state
from ingester.operations.prune import prune
from ingester.settings import Settings
from ingester.store.connection import connected
from tests.support.events import dataset, facet, run_event, run_id
from tests.support.store import ARRIVAL_COLUMNS, exact_json

CUTOFF = datetime(2022, 1, 1, tzinfo=UTC)
HISTORY = ("events", "runs", *USES)


def day(number, hour=10):
    """A time well before the cutoff."""
    return f"2020-01-{number:02}T{hour:02}:00:00Z"


def timed_id(number):
    return f"016f6000-0000-7000-8000-{number:012x}"


def whole_run(run, number, job="bake", **fields):
    written = dataset(f"{job}.bread", outputFacets={"outputStatistics": facet(rowCount=number)})
    return [
        run_event("START", run, day(number), job, inputs=[dataset(f"{job}.flour")], **fields),
        run_event("COMPLETE", run, day(number, 11), job, outputs=[written], **fields),
    ]


def below(run, job="nightly"):
    return {"parent": facet(run={"runId": run_id(run)}, job={"namespace": "bakery", "name": job})}


class Killed(BaseException):
    """Nothing handles it, so nothing is cleaned up."""


def kill_after(monkeypatch, steps, real=Table.commit):
    """A step ends just before or just after a commit. The copies of edges are left out, to save time."""
    fuse = itertools.count(-steps)

    def commit(table, *files):
        for step in () if table.name in EDGES else (lambda: None, lambda: real(table, *files)):
            step()
            if not next(fuse):
                raise Killed

    monkeypatch.setattr(Table, "commit", commit)


class Site:
    def __init__(self, store, place):
        self.store = store
        self.variables = {
            "database_url": store.settings.database_url.get_secret_value(),
            "archive": str(place),
        }
        self.settings = Settings(**self.variables)

    async def copy(self, cutoff=CUTOFF, portion=copying.PORTION):
        async with connected(self.settings) as connection, state.turn(self.settings, connection) as turn:
            return await copying.copy(connection, turn, self.settings, cutoff, portion=portion)

    async def prune(self, cutoff=CUTOFF, **options):
        async with connected(self.settings) as connection:
            async for _ in prune(connection, cutoff, 2, **options):
                pass

    async def run(self, cutoff=CUTOFF, portion=copying.PORTION):
        written = await self.copy(cutoff, portion)
        await self.prune(cutoff)
        return written

    def rows(self, name):
        """Through pyiceberg's own reader."""
        return Archive(self.settings)[name].iceberg.scan().to_arrow().to_pylist()

    def archived(self, arrival=False):
        tables, found = Archive(self.settings), {}
        for name in HISTORY:
            rows = tables[name].iceberg.scan().to_arrow().to_pylist()
            for row in rows:
                if name in USES:
                    del row["first_event_at"]
                if name == "events":
                    row["payload"] = exact_json(row["payload"])
            found[name] = comparable(rows, arrival)
        return found

    async def stored(self, arrival=False):
        return {name: comparable(await self.store.rows(f"TABLE lineage.{name}"), arrival) for name in HISTORY}

    async def expected(self, events):
        """What Postgres gives for all these events together. It is left empty."""
        await self.store.write(*events)
        found = await self.stored()
        await self.store.clear()
        return found

    async def count(self, relation="events"):
        return await self.store.value(f"SELECT count(*) FROM lineage.{relation}")


def comparable(rows, arrival):
    left_out = () if arrival else ARRIVAL_COLUMNS
    plain = [{name: _plain(value) for name, value in row.items() if name not in left_out} for row in rows]
    return sorted(plain, key=lambda row: json.dumps(row, default=str, sort_keys=True))


def _plain(value):
    if isinstance(value, datetime):
        return value.astimezone(UTC)
    if isinstance(value, timedelta):
        return value.total_seconds()
    return str(value) if isinstance(value, UUID) else value
