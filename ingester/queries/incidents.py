"""What is broken, and what that affects."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from msgspec import Struct, field

from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot, sql
from ingester.rules.incidents import Kind


class Affected(Struct):
    """A row of `lineage.incident_datasets`."""

    namespace: str
    name: str
    depth: int
    owners: list[str]


class Incident(Struct):
    """A row of `lineage.incidents`.

    `affected` has the nearest of the `affected_count` datasets, and `affected_owners` the owners of them all.
    """

    incident_id: UUID
    kind: Kind
    namespace: str
    name: str
    is_about_job: bool
    run_id: UUID | None
    message: str
    opened_at: datetime
    closed_at: datetime | None
    acknowledged_at: datetime | None
    owners: list[str]
    cause_incident_id: UUID | None
    affected_count: int = 0
    affected: list[Affected] = field(default_factory=list)
    affected_owners: list[str] = field(default_factory=list)


class _Effect(NamedTuple):
    datasets: int
    owners: list[str]


class Entry(NamedTuple):
    """What places an incident in a list. Lists are ranked whole, and only a page of them is `described`."""

    incident_id: UUID
    at: datetime  # when it opened, or else closed
    datasets: int
    is_acknowledged: bool


async def ranked(snapshot: Snapshot, owner: str | None = None) -> list[Entry]:
    """All that are open: the widest effect first, and then the acknowledged ones likewise.

    An incident is `owner`'s, in any letter case, if anything that it affects is.
    """
    return await snapshot.rows(Entry, sql("incidents/ranked"), owner)


async def closed(snapshot: Snapshot, most: int, owner: str | None = None) -> list[Entry]:
    """The last to close first."""
    return await snapshot.rows(Entry, sql("incidents/closed"), most, owner)


async def described(snapshot: Snapshot, entries: Sequence[Entry], most_affected: int) -> list[Incident]:
    counts = {each.incident_id: each.datasets for each in entries}
    found = await by_id(snapshot, list(counts))
    for each in found:
        each.affected_count = counts[each.incident_id]
        if each.affected_count and most_affected:
            each.affected = await affected(snapshot, each.incident_id, most_affected)
            each.affected_owners = sorted({owner for one in each.affected for owner in one.owners})
    cut = {each.incident_id: each for each in found if len(each.affected) < each.affected_count}
    for id, effect in (await _effects(snapshot, list(cut))).items():
        cut[id].affected_owners = effect.owners
    return found


async def one(snapshot: Snapshot, incident_id: UUID, most_affected: int | None) -> Incident | None:
    for found in await by_id(snapshot, [incident_id]):
        if effect := (await _effects(snapshot, [incident_id])).get(incident_id):
            found.affected_count, found.affected_owners = effect
            found.affected = await affected(snapshot, incident_id, most_affected)
        return found
    return None


async def by_id(snapshot: Snapshot, ids: Sequence[UUID]) -> list[Incident]:
    """In that order, without what they affect, and less any that is unknown or hidden."""
    return await snapshot.rows(Incident, sql("incidents/by_id"), ids) if ids else []


async def affected(snapshot: Snapshot, incident_id: UUID, most: int | None) -> list[Affected]:
    """The nearest first."""
    return await snapshot.rows(Affected, sql("incidents/affected"), incident_id, most)


async def _effects(snapshot: Snapshot, ids: Sequence[UUID]) -> dict[UUID, _Effect]:
    """Of those that are open. To ask for many at once is far quicker than for each."""
    rows = await snapshot.connection.fetch(sql("incidents/effects"), ids) if ids else []
    return {id: _Effect(datasets, sorted(owners)) for id, datasets, owners in rows}


async def causes(snapshot: Snapshot, found: Sequence[Incident]) -> dict[UUID | None, Incident]:
    """The removals of columns that explain any of these, by id."""
    ids = {each.cause_incident_id for each in found if each.cause_incident_id}
    return {each.incident_id: each for each in await by_id(snapshot, list(ids))}


async def explained_by(snapshot: Snapshot, removal: UUID) -> list[UUID]:
    return await _ids(snapshot, "explained", removal)


async def of_dataset(snapshot: Snapshot, dataset: Node) -> list[UUID]:
    """Takes a canonical name. The open ones about it, and then those that affect it."""
    return await _ids(snapshot, "of_dataset", dataset.namespace, dataset.name)


async def of_job(snapshot: Snapshot, job: Node) -> list[UUID]:
    """The open ones of a job and of those under it."""
    return await _ids(snapshot, "of_job", job.namespace, job.name)


async def failures_before(snapshot: Snapshot, time: datetime) -> int:
    """How many open incidents are of runs and tests that last failed before then."""
    return int(await snapshot.value(sql("incidents/failures_before"), time))


async def _ids(snapshot: Snapshot, name: str, *arguments: object) -> list[UUID]:
    return [id for (id,) in await snapshot.connection.fetch(sql(f"incidents/{name}"), *arguments)]
