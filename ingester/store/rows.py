"""Turns a batch's changes into the arguments of `store.write_batch`."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import astuple

from ingester.facets.content import mentioned
from ingester.model import shared
from ingester.model.events import Event
from ingester.model.ids import digest
from ingester.model.letters import Letter
from ingester.model.merge import Changes
from ingester.model.merge.named import Named, parent_facet
from ingester.model.merge.quality import TestResults
from ingester.model.merge.runs import Run
from ingester.model.merge.uses import Uses
from ingester.store import row_types as types
from ingester.store.packs import packed
from ingester.store.schema import routines_checksum

Arguments = dict[str, Any]

_encode = msgspec.json.Encoder().encode
_DIGITS = bytes.maketrans(b"-T:.Z", b"    0")


def batch_rows(changes: Changes) -> Arguments:
    payloads, packs, events = packed(changes.arrivals.values())
    others = {
        id: types.NameChange(id, namespace, name)
        for content in changes.history.contents.values()
        for id, namespace, name in mentioned(content.facet)
        if id not in changes.datasets
    }
    runless = [each.event for each in changes.arrivals.values() if not each.event.run_id]
    return {
        "jobs": sorted_rows(_names(changes.jobs)),
        "datasets": sorted_rows([*_names(changes.datasets), *others.values()]),
        "payloads": payloads,
        "packs": sorted_rows(packs),
        "events": sorted_rows(events),
        "runs": sorted_rows(_run(id, run) for id, run in changes.runs.items()),
        "uses": sorted_rows(_uses(changes.uses, changes.tests)),
        "versions": sorted_rows(_versions(changes.uses)),
        "declarations": sorted_rows(types.DeclarationChange(*each) for each in changes.history.declarations),
        "changes": shared.encode(changes.shared_rows()),
        "held_ids": _array_text(
            [*others, *(each.id for each in runless), *(each.dataset.id for each in runless if each.dataset)]
        ),
        "release": routines_checksum(),
    }


def as_sent(rows: Arguments) -> list[Any]:
    """The payloads go as one value, which the driver copies less often. It is large, so it is made last."""
    return [b"".join(value) if name == "payloads" else value for name, value in rows.items()]


def letter_rows(letters: list[Letter]) -> list[Any]:
    return sorted_rows(_letter(id, letter) for id, letter in {each.id: each for each in letters}.items())


def sorted_rows(rows: Iterable[types.Row]) -> list[Any]:
    return sorted(map(astuple, rows))


def _names(named: dict[str, Named]) -> Iterator[types.NameChange]:
    for id, each in named.items():
        latest = _encode((each.last.time, each.facets, each.parent, each.kind)).decode()
        yield types.NameChange(id, each.namespace, each.name, each.first.time, latest)


def _run(id: str, run: Run) -> types.RunChange:
    parent_id = root_id = parent_key = nominal_key = None
    if run.with_parent and (facet := parent_facet(run.with_parent)):
        parent_key = (b"\2" if facet.name == "parent" else b"\1") + _packed_key(run.with_parent)
        if facet.normal:
            parent_id, root_id = facet.normal["run_id"], facet.normal["root_run_id"]
    nominal = {}
    if run.with_nominal_time:
        nominal_key = _packed_key(run.with_nominal_time)
        nominal = run.with_nominal_time.run_facets["nominalTime"].normal or {}
    return types.RunChange(
        id=id,
        job_id=run.job_id,
        first_event_at=run.first.time,
        last_event_at=run.last_event_at,
        started_at=run.started_at,
        ended_at=run.ended_at,
        event_count=run.event_count,
        nominal_start=nominal.get("start"),
        nominal_end=nominal.get("end"),
        parent_run_id=None if parent_id == id else parent_id,
        root_run_id=None if root_id == id else root_id,
        types=run.types,
        job_conflict=run.job_conflict,
        has_one_attempt=run.has_one_attempt,
        has_datasets=run.has_datasets,
        job_key=_packed_key(run.first),
        parent_key=parent_key,
        nominal_key=nominal_key,
        errors=_json(run.errors),
        map_index=run.map_index,
        running_since=run.running_since,
        running_at=run.running_at,
        reported_start=run.reported_start,
        task_states=run.task_states,
    )


def _packed_key(event: Event) -> bytes:
    """Its sort key with two digits to a byte."""
    return bytes.fromhex(event.sort_key.encode().translate(_DIGITS).decode())


def _uses(uses: Uses, tests: TestResults) -> Iterator[types.UseChange]:
    for (run_id, is_output, dataset_id, job_id), use in uses.by_run.items():
        has_types, schema_at, rank, schema_id = use.schema or (False, None, 0, None)
        declared_by, statistics = use.declared_by, use.statistics
        yield types.UseChange(
            run_id=run_id,
            is_output=is_output,
            dataset_id=dataset_id,
            job_id=job_id,
            first_seen=use.first_seen,
            last_seen=use.last_seen,
            declared_by=declared_by.id if declared_by else None,
            declared_at=declared_by.time if declared_by else None,
            flags=use.flags,
            source_facets=_array_text(sorted(use.source_facets)) if use.source_facets else "{}",
            facets=_json(use.facets),
            row_count=statistics["rows"] if statistics else None,
            byte_count=statistics["bytes"] if statistics else None,
            schema_rank=rank + 8 * has_types if schema_id else None,
            schema_at=schema_at,
            schema_id=schema_id,
            version=use.version,
            passed_tests=_numbers(tests.passed.get((run_id, dataset_id, job_id))),
            failed_tests=_numbers(tests.failed.get((run_id, dataset_id, job_id))),
        )


def _versions(uses: Uses) -> Iterator[types.VersionChange]:
    for run_id, is_output, dataset_id, job_id, version in uses.versions:
        yield types.VersionChange(
            run_id=run_id,
            is_output=is_output,
            dataset_id=dataset_id,
            job_id=job_id,
            version=version,
            version_id=digest(version.encode()),
        )


def _letter(id: str, letter: Letter) -> types.LetterChange:
    message, headers = letter.message, letter.message.headers or []
    return types.LetterChange(
        id=id,
        kafka_topic=message.topic,
        kafka_partition=message.partition,
        kafka_offset=message.offset,
        element=letter.element,
        reason=letter.reason,
        detail=letter.detail,
        target=letter.target,
        key=message.key,
        value=letter.value,
        header_names=[name for name, _ in headers],
        header_values=[value for _, value in headers],
    )


def _array_text(ids: Iterable[str]) -> str:
    return f"{{{','.join(ids)}}}"


def _numbers(numbers: set[int] | None) -> str | None:
    return _array_text(map(str, sorted(numbers))) if numbers else None


def _json(texts: dict[str, str] | None) -> str | None:
    return _encode(texts).decode() if texts else None
