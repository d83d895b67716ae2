"""Changes archived events, and then derives the other rows of their runs again."""

from collections.abc import Collection
from datetime import UTC, datetime, time

from pyiceberg.manifest import DataFile

from ingester.archive.catalog import USES, Archive
from ingester.archive.table import Change, Days, Edit, changing
from ingester.operations.archive import recall
from ingester.operations.archive.source import PORTION, Source, uncopied
from ingester.operations.archive.spool import spool
from ingester.store.connection import Connection

_NOTE = "UPDATE store.archive SET rederiving = $1::text[]::uuid[], edited_days = $2"
_NEXT = "SELECT rederiving[:$1]::text[], edited_days FROM store.archive"
_DONE = "UPDATE store.archive SET rederiving = rederiving[$1 + 1:]"
_SET_ASIDE = "SELECT store.delete_events($1::text[]::uuid[], '{}'), store.delete_runs($1::text[]::uuid[])"


async def edit_events(
    connection: Connection, archive: Archive, file: DataFile, edit: Edit, runs: Collection[str]
) -> None:
    """`runs` are those of the events that `edit` changes, before and after."""
    await connection.execute(_NOTE, sorted(runs), archive["events"].days_of(file))
    with Change(archive["events"]) as change:
        change.rewrite(file, edit)
        change.commit()
    await rederive(connection, archive)


async def repair(connection: Connection, archive: Archive) -> None:
    """A killed copy may have left rows for events that the archive lacks, where no edit would look."""
    runs = archive["runs"]
    if not (days := [runs.days_of(each)[1] for each in runs.every_file()]):
        return
    async for ids in uncopied(connection, "runs", datetime.combine(max(days), time.max, UTC), PORTION):
        earlier = recall.find_runs(archive, ids)
        archived = recall.event_ids(archive, earlier)
        await connection.execute(
            _NOTE, [id for id, row in earlier.items() if row["event_count"] != len(archived[id])], None
        )
        await rederive(connection, archive)


async def rederive(connection: Connection, archive: Archive) -> None:
    """The noted runs, from the events that the archive has of them. It can be killed and repeated."""
    while (noted := await connection.fetchrow(_NEXT, PORTION)) and noted[0]:
        await _rederive(connection, archive, noted[0], {tuple(noted[1])} if noted[1] else set())
        await connection.execute(_DONE, PORTION)


async def _rederive(connection: Connection, archive: Archive, ids: list[str], edited: set[Days]) -> None:
    """An id may be derived from a job's name, so an edit can move events to another run, or a new one."""
    source = await Source(connection).describe()
    archive.prepare(source.schemas)
    earlier = recall.find_runs(archive, ids)
    days = recall.days_of(earlier)
    portions = [(list(each), recall.days_of(each)) for each in recall.in_portions(earlier)]
    if renamed := [id for id in ids if id not in earlier]:
        portions += [(renamed[at : at + recall.RUNS], set()) for at in range(0, len(renamed), recall.RUNS)]
    with changing(*(archive[name] for name in (*USES, "runs"))) as changes:  # `runs` tells where others are
        for some, their_days in portions:
            with recall.fetched(archive, their_days | edited, some) as events, spool() as derived:
                async with recall.trial(connection, some):
                    await connection.execute(_SET_ASIDE, some)
                    unreadable = await recall.recall(connection, events)
                    some, ids = ([id for id in each if id not in unreadable] for each in (some, ids))
                    judged = await recall.outcomes_of(connection, some)
                    for name in changes:
                        async for rows in source.of_runs(name, some):
                            derived.add(name, rows)
                for name, rows in derived:
                    changes[name].add(
                        recall.completed(rows, earlier, judged, has_lost_events=True)
                        if name == "runs"
                        else rows
                    )
        for name, change in changes.items():
            change.remove(archive[name].files(days), "run_id", ids)
            change.commit()
