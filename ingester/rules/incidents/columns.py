"""`column_removed`: a column goes, or is retyped, while something reads it. One write opens one incident."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ingester.rules.basics import NEVER, Id, Time, grouped, id_of
from ingester.rules.incidents import Incident, distinct, spoken_list


class Change(NamedTuple):
    changed_at: Time
    by_id: Id  # the run, or other event, that wrote the schema
    content_id: Id
    position: int
    run_id: Id | None
    field: str
    change: str
    old_type: str | None
    new_type: str | None


class Absence(NamedTuple):
    """A time in which a column is not as its readers knew it, with the change that began it."""

    incident_id: Id
    changed_at: Time
    by_id: Id
    content_id: Id
    position: int
    run_id: Id | None
    field: str
    change: str
    old_type: str | None
    new_type: str | None
    node_id: Id
    until: Time = NEVER  # when it was back, or changed again
    next_at: Time = NEVER  # when the column's next absence began


class Reader(NamedTuple):
    """One version of a job that has an edge from the column."""

    node_id: Id
    is_current: bool
    since: Time | None  # the span of its being current, from the change on
    until: Time | None
    ran_at: Time | None  # the end of its first success that began after the change
    # When its job then began to write another dataset from the same sources, as one with dated names does.
    moved_at: Time | None = None
    moved_to: Id | None = None


def absences(
    node: Id, stored: Iterable[Absence], since: Time, changes: Iterable[Change], key: Callable[[str], str]
) -> Iterator[Absence]:
    """Takes each column's last absence before a time, the changes since, and how names are compared."""
    last = {
        key(each.field): each._replace(until=each.until if each.until < since else NEVER, next_at=NEVER)
        for each in stored
        if each.changed_at < since
    }
    for each in sorted(changes, key=lambda each: each[:4]):
        is_back = each.change == "added"
        if (absence := last.get(column := key(each.field))) and absence.until == NEVER:
            last[column] = absence = absence._replace(until=each.changed_at)
            is_back |= each.change == "retyped" and each.new_type == absence.old_type
        if not is_back:
            if absence:
                yield absence._replace(next_at=each.changed_at)
            id = id_of("column_removed", node, each.by_id, None if each.run_id else each.changed_at)
            last[column] = Absence(id, *each, node)
    yield from last.values()


def harmed_until(absence: Absence, reader: Reader) -> Time | None:
    """None if it never was. A reader that has run well since a change of type has got over it."""
    at = absence.changed_at
    until = NEVER if reader.is_current else reader.until
    if until is None or until <= at or (reader.since or at) >= absence.until:
        return None
    if absence.change == "retyped":
        if (reader.since or at) > at:
            return None
        until = min(until, reader.ran_at or NEVER)
    return min(until, absence.until, reader.moved_at or NEVER)


def matters_until(absence: Absence, reader: Reader) -> Time:
    """The reader's runs from then on change nothing."""
    return min(absence.until, reader.ran_at or NEVER) if absence.change == "retyped" else absence.until


def incidents(readers: Iterable[tuple[Absence, Reader]]) -> Iterator[Incident]:
    harms = [
        (absence, reader.node_id, until)
        for absence, reader in readers
        if (until := harmed_until(absence, reader)) is not None
    ]
    for id, own in grouped(harms, lambda each: each[0].incident_id).items():
        lasting = [each for each in own if each[2] == NEVER]
        first = min(absence for absence, _, _ in own)
        yield Incident(
            id=id,
            kind="column_removed",
            subject_id=first.node_id,
            job_id=None,
            node_id=first.node_id,
            run_id=first.run_id,
            began_at=first.changed_at,
            opened_at=first.changed_at,
            closed_at=None if lasting else max(until for _, _, until in own),
            summary=_summary(
                sorted({absence for absence, _, _ in lasting or own}, key=lambda e: (e.field, e))
            ),
            detail=None,
            origins=distinct(reader for _, reader, _ in lasting),
            rests_on=[first.by_id] if lasting else [],
        )


def _summary(changes: Sequence[Absence]) -> str:
    removed = [each.field for each in changes if each.change == "removed"]
    retyped = [f"{c.field} ({c.old_type} to {c.new_type})" for c in changes if c.change == "retyped"]
    said = [
        f"{verb} {'column' if len(fields) == 1 else 'columns'} {spoken_list(fields)}"
        for verb, fields in (("removed", removed), ("retyped", retyped))
        if fields
    ]
    return f"A write {' and '.join(said)} while in use"
