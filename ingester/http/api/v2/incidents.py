"""What is broken, and whether that is all."""

from datetime import datetime
from typing import Annotated

from msgspec import Struct

from ingester.http.api.v2.endpoint import missing
from ingester.http.api.v2.inputs import IncidentId, flag, number, text
from ingester.http.api.v2.paging import Cursor, Limit, Page, Place, page, page_of, place, place_by_name
from ingester.http.parameters import LARGEST
from ingester.queries import incidents as queries
from ingester.queries import ingestion as trailing
from ingester.queries.incidents import Affected, Entry, Incident
from ingester.queries.ingestion import Doubt, Ingestion
from ingester.queries.pool import Snapshot

MaxAffected = Annotated[
    int, number("The most affected datasets of an incident, nearest first.", 10, 1000, least=0)
]


class Incidents(Struct):
    """A page. No `items` is an all-clear only with no `doubts`, and only for what was sent by `as_of`."""

    items: list[Incident]
    next: str | None
    truncated: bool
    as_of: datetime | None
    doubts: list[Doubt]


async def incidents(
    snapshot: Snapshot,
    owner: Annotated[str | None, text("Only this owner's, and those that affect a dataset of theirs.")],
    closed: Annotated[bool, flag("List the closed ones instead, the last to close first.")],
    max_affected: MaxAffected,
    limit: Annotated[int, number("The most incidents on a page.", 20, 100)],
    cursor: Cursor,
) -> Incidents:
    """The open incidents: the widest effect first, and those that were acknowledged last."""
    if closed:
        found = await page(
            lambda most: queries.closed(snapshot, most, owner), _by_time, cursor, limit, LARGEST
        )
    else:
        found = page_of(await queries.ranked(snapshot, owner), _by_effect, cursor, limit, LARGEST)
    state = await trailing.ingestion(snapshot, None if found.items else owner)
    items = await queries.described(snapshot, found.items, max_affected)
    return Incidents(items, found.next, found.truncated, state.as_of, state.doubts)


async def incident(snapshot: Snapshot, incident_id: IncidentId, max_affected: MaxAffected) -> Incident:
    """One incident, open or closed."""
    if not (found := await queries.one(snapshot, incident_id, max_affected)):
        raise missing("incident")
    return found


async def incident_datasets(
    snapshot: Snapshot, incident_id: IncidentId, limit: Limit, cursor: Cursor
) -> Page[Affected]:
    """All that an open incident leaves stale or late, the nearest first."""
    if not await queries.by_id(snapshot, [incident_id]):
        raise missing("incident")
    found = await queries.affected(snapshot, incident_id, None)
    return page_of(
        found, lambda each: place_by_name(each.depth, each.namespace, each.name), cursor, limit, LARGEST
    )


async def ingestion(snapshot: Snapshot) -> Ingestion:
    """How far the answers trail what was sent: lag, the projector's backlog, dead letters and gaps."""
    return await trailing.ingestion(snapshot)


def _by_time(entry: Entry) -> Place:
    return place(entry.at, entry.incident_id)


def _by_effect(entry: Entry) -> Place:
    latest_first = f"{_by_time(entry).age + 10**18:019}"  # as text, which sorts as the number does
    return place_by_name(entry.is_acknowledged * LARGEST - entry.datasets, latest_first, entry.incident_id)
