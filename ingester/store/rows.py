"""Lays changes out as the arguments of `store.write_batch`, each sorted by key: that is the lock order."""

from typing import Any

import msgspec

from ingester.model.events import Arrival, Facet
from ingester.model.ids import digest
from ingester.model.letters import Letter
from ingester.model.merge import Changes, Finding, Named, Note, Run

Row = tuple[Any, ...]

_encode = msgspec.json.Encoder(decimal_format="number").encode


def facet_rows(changes: Changes) -> tuple[list[str], list[Row]]:
    """The ids of the facets that are believed to be stored, and the rows of the others."""
    stored = [id for id, facet in changes.facets.items() if facet.stored]
    return stored, sorted([_facet(facet) for facet in changes.facets.values() if not facet.stored])


def change_rows(changes: Changes) -> list[list[Row]]:
    tables = (
        [_event(arrival) for arrival in changes.arrivals.values()],
        [_run(id, run) for id, run in changes.runs.items()],
        [
            (*key, use.first_seen, use.last_seen, use.lifecycle, _json(use.facets))
            for key, use in changes.uses.items()
        ],
        [(*key, time, time, 0, None) for key, time in changes.declared.items()],
        [(*key, digest(key[-1].encode())) for key in changes.versions],
        [_note(key, note) for key, note in changes.notes.items()],
        [_finding(key, finding) for key, finding in changes.findings.items()],
        [(*key, edge.first_seen, edge.last_seen) for key, edge in changes.edges.items()],
        [_named(id, job) for id, job in changes.jobs.items()],
        [_named(id, dataset) for id, dataset in changes.datasets.items()],
    )
    return [sorted(rows) for rows in tables]


def letter_rows(letters: list[Letter]) -> list[Row]:
    by_id = {letter.id: letter for letter in letters}
    return [_letter(id, by_id[id]) for id in sorted(by_id)]


def _facet(facet: Facet) -> Row:
    normal = None if facet.normal is None else _json(facet.normal)
    return facet.id, facet.deleted, facet.place, facet.name, normal, facet.body.decode()


def _event(arrival: Arrival) -> Row:
    event, message = arrival.event, arrival.message
    return (
        event.id,
        event.time,
        message.topic,
        message.partition,
        message.offset,
        event.run_id,
        event.job and event.job.id,
        event.type,
        event.producer,
        event.warnings,
        f"{{{','.join([facet.id for facet in event.facets])}}}",  # the driver is slow to encode a list
        event.skeleton.decode(),
    )


def _run(id: str, run: Run) -> Row:
    family = (run.parent and run.parent.normal) or {}
    parent, root = family.get("run_id"), family.get("root_run_id")
    return (
        id,
        run.job_id,
        run.first_stamp,
        run.last_event_at,
        run.started_at,
        run.ended_at,
        run.event_count,
        run.types,
        run.job_conflict,
        None if parent == id else parent,
        None if root == id else root,
        _json(run.facets),
    )


def _note(key: tuple[str, str, str], note: Note) -> Row:
    return digest("".join(key).encode()), *key, note.first_seen, note.last_seen, note.facet.id


def _finding(key: tuple[str, str], finding: Finding) -> Row:
    result = None if finding.result is None else _json(finding.result)
    return *key, finding.event.stamp, finding.event.run_id, result


def _named(id: str, named: Named) -> Row:
    return (
        id,
        named.namespace,
        named.name,
        named.first_seen,
        named.last_seen,
        _json(named.facets),
        named.parent,
    )


def _letter(id: str, letter: Letter) -> Row:
    message, headers = letter.message, letter.message.headers or []
    return (
        id,
        message.topic,
        message.partition,
        message.offset,
        letter.element,
        letter.reason,
        letter.detail,
        letter.target,
        message.key,
        letter.value,
        [name for name, _ in headers],
        [value for _, value in headers],
    )


def _json(value: object) -> str:
    return _encode(value).decode()
