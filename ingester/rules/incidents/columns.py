"""`column_removed`: a column goes, or is retyped, while something reads it. One write opens one incident."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ingester.rules.basics import NEVER, Id, Time, grouped, id_of
from ingester.rules.incidents import Incident, distinct, spoken_list


class Change(NamedTuple):
    changed_at: Time
    by_id: Id  # the run, or other event, that wrote the schema
    run_id: Id | None
    field: str
    change: str
    old_type: str | None
    new_type: str | None


class Gone(NamedTuple):
    """A column that is not as its readers knew it."""

    change: Change
    until: Time  # when it was back, or changed again


class Reader(NamedTuple):
    """One version of a job that has an edge from the column."""

    node_id: Id
    is_current: bool
    since: Time | None  # the span of its being current, from the change on
    until: Time | None
    ran_at: Time | None  # the end of its first success that began after the change
    # When its job then began to write another dataset from the same sources, as one with dated names does.
    moved_at: Time | None
    moved_to: Id | None


def gone(changes: Iterable[Change], key: Callable[[str], str]) -> Iterator[Gone]:
    """Takes one node's changes, and how its store compares names."""
    for own in grouped(sorted(changes, key=lambda each: each[:2]), lambda each: key(each.field)).values():
        back_from = None
        for each, after in zip(own, [*own[1:], None], strict=True):
            is_back = each.change == "added" or (each.change == "retyped" and each.new_type == back_from)
            back_from = None if is_back else each.old_type
            if not is_back:
                yield Gone(each, after.changed_at if after else NEVER)


def harmed_until(column: Gone, reader: Reader) -> Time | None:
    """None if it never was. A reader that has run well since a change of type has got over it."""
    at = column.change.changed_at
    until = NEVER if reader.is_current else reader.until
    if until is None or until <= at or (reader.since or at) >= column.until:
        return None
    if column.change.change == "retyped":
        if (reader.since or at) > at:
            return None
        until = min(until, reader.ran_at or NEVER)
    return min(until, column.until, reader.moved_at or NEVER)


def matters_until(column: Gone, reader: Reader) -> Time:
    """The reader's runs from then on change nothing."""
    return min(column.until, reader.ran_at or NEVER) if column.change.change == "retyped" else column.until


def incidents(node: Id, readers: Mapping[Gone, Collection[Reader]]) -> Iterator[Incident]:
    harms = [
        (column.change, reader.node_id, until)
        for column, own in readers.items()
        for reader in own
        if (until := harmed_until(column, reader)) is not None
    ]
    for (at, by_id), own in grouped(harms, lambda each: each[0][:2]).items():
        lasting = [each for each in own if each[2] == NEVER]
        changes = sorted({change for change, _, _ in lasting or own}, key=lambda each: each.field)
        yield Incident(
            id=id_of("column_removed", node, by_id, None if changes[0].run_id else at),
            kind="column_removed",
            subject_id=node,
            job_id=None,
            node_id=node,
            run_id=changes[0].run_id,
            began_at=at,
            opened_at=at,
            closed_at=None if lasting else max(until for _, _, until in own),
            summary=_summary(changes),
            detail=None,
            origins=distinct(reader for _, reader, _ in lasting),
            rests_on=[by_id] if lasting else [],
        )


def _summary(changes: Sequence[Change]) -> str:
    removed = [each.field for each in changes if each.change == "removed"]
    retyped = [f"{c.field} ({c.old_type} to {c.new_type})" for c in changes if c.change == "retyped"]
    said = [
        f"{verb} {'column' if len(fields) == 1 else 'columns'} {spoken_list(fields)}"
        for verb, fields in (("removed", removed), ("retyped", retyped))
        if fields
    ]
    return f"A write {' and '.join(said)} while in use"
