"""What failed and did not succeed on a retry, and what that has left out of date."""

from datetime import datetime
from uuid import UUID

from msgspec import Struct, field

from ingester.queries.pool import Snapshot, sql


class Stale(Struct):
    """`depth` is 0 for what the failed run should have written."""

    namespace: str
    name: str
    depth: int
    last_written_at: datetime | None
    owners: list[str]


class Failure(Struct):
    """One cause, as in `lineage.failures`."""

    run_id: UUID
    job_namespace: str
    job_name: str
    outcome: str
    failed_at: datetime
    message: str | None
    failed_tests: list[str]
    root_run_id: UUID
    root_namespace: str
    root_name: str
    times: int
    first_failed_at: datetime
    succeeded_at: datetime | None
    stale: list[Stale] = field(default_factory=list)
    has_more_stale: bool = False


async def failures(snapshot: Snapshot, since: datetime, most: int) -> list[Failure]:
    """The latest first, without what they left stale."""
    return await snapshot.rows(Failure, sql("failures"), since, most)


async def standing_first(snapshot: Snapshot, since: datetime, most: int, most_stale: int) -> list[Failure]:
    """Those that stand, the latest first, and then those whose work has since ended well."""
    found = await snapshot.rows(Failure, sql("standing_failures"), since, most)
    await add_stale(snapshot, found, most_stale)
    return found


async def add_stale(snapshot: Snapshot, found: list[Failure], most: int) -> None:
    for each in found if most else ():
        stale = await snapshot.rows(
            Stale, sql("stale_after_part"), each.run_id, each.job_namespace, each.job_name, most + 1
        )
        each.stale, each.has_more_stale = stale[:most], len(stale) > most


async def stale_after(snapshot: Snapshot, run_id: UUID, most: int) -> list[Stale]:
    return await snapshot.rows(Stale, sql("stale_after"), run_id, most)


async def latest_event_at(snapshot: Snapshot) -> datetime | None:
    """Tells a quiet window from one that no event falls in."""
    time: datetime | None = await snapshot.value(sql("latest_event"))
    return time
