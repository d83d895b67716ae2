"""Turns a batch's changes into the arguments of `store.write_batch`."""

from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import Any

import msgspec
from msgspec.structs import astuple

from ingester.model.events import Arrival, Event, Facet, Message
from ingester.model.ids import digest
from ingester.model.letters import Letter
from ingester.model.merge import Changes
from ingester.model.merge.history import FacetHistory
from ingester.model.merge.named import Named
from ingester.model.merge.quality import TestResults
from ingester.model.merge.runs import Run
from ingester.model.merge.uses import Uses
from ingester.store import row_types as types
from ingester.store.schema import routines_checksum

Arguments = dict[str, Any]

_encode = msgspec.json.Encoder(decimal_format="number").encode


def batch_rows(changes: Changes) -> Arguments:
    """All but the facets, of which what to send depends on the batches before."""
    return {
        "events": event_rows(changes.arrivals.values()),
        **derived_rows(changes),
        "release": routines_checksum(),
    }


def derived_rows(changes: Changes) -> Arguments:
    return {
        "runs": sorted_rows(_run(id, run) for id, run in changes.runs.items()),
        "uses": sorted_rows(_uses(changes.uses)),
        "versions": sorted_rows(_versions(changes.uses)),
        "history": sorted_rows(_history(changes.history)),
        "tests": sorted_rows(_tests(changes.tests)),
        "edges": sorted_rows(_edges(changes.uses)),
        "jobs": sorted_rows(_named(id, job) for id, job in changes.jobs.items()),
        "datasets": sorted_rows(_named(id, dataset) for id, dataset in changes.datasets.items()),
    }


def facet_rows(facets: Iterable[tuple[str | None, Facet]]) -> list[Any]:
    """Each comes after the start of its hour or day, if that matters."""
    return sorted_rows(starmap(_facet, facets))


def event_rows(arrivals: Iterable[Arrival]) -> list[Any]:
    return sorted_rows(map(_event, arrivals))


def unplaced(event: Event) -> Arrival:
    """For an event that is stored already, with the position that it came from."""
    return Arrival(event, Message("", 0, 0, None, None))


def letter_rows(letters: list[Letter]) -> list[Any]:
    return sorted_rows(_letter(id, letter) for id, letter in {each.id: each for each in letters}.items())


def sorted_rows(rows: Iterable[types.Row]) -> list[Any]:
    return sorted(map(astuple, rows))


def _facet(at: str | None, facet: Facet) -> types.FacetChange:
    return types.FacetChange(
        id=facet.id,
        at=at,
        deleted=facet.deleted,
        place=facet.place,
        name=facet.name,
        normal=None if facet.normal is None else _json(facet.normal),
        body=facet.body.decode(),
    )


def _event(arrival: Arrival) -> types.EventChange:
    event, message = arrival.event, arrival.message
    return types.EventChange(
        id=event.id,
        event_time=event.time,
        kafka_topic=message.topic,
        kafka_partition=message.partition,
        kafka_offset=message.offset,
        run_id=event.run_id,
        job_id=event.job.id if event.job else None,
        event_type=event.type,
        producer=event.producer,
        warnings=event.warnings,
        facet_ids=array_text([facet.id for facet in event.facets]),
        skeleton=event.skeleton.decode(),
    )


def _run(id: str, run: Run) -> types.RunChange:
    family = (run.parent and run.parent.normal) or {}
    parent, root = family.get("run_id"), family.get("root_run_id")
    nominal = (run.nominal_time and run.nominal_time.normal) or {}
    return types.RunChange(
        id=id,
        job_id=run.job_id,
        first_stamp=run.first_stamp,
        last_event_at=run.last_event_at,
        started_at=run.started_at,
        ended_at=run.ended_at,
        event_count=run.event_count,
        types=run.types,
        job_conflict=run.job_conflict,
        is_spark=run.is_spark,
        parent_run_id=None if parent == id else parent,
        root_run_id=None if root == id else root,
        facets=_json(run.facets),
        has_datasets=run.has_datasets,
        nominal_start=nominal.get("start"),
        nominal_end=nominal.get("end"),
    )


def _uses(uses: Uses) -> Iterator[types.UseChange]:
    for (run_id, is_output, dataset_id, job_id), use in uses.by_run.items():
        has_types, schema_at, rank, schema_id = use.schema or (False, None, 0, None)
        yield types.UseChange(
            run_id=run_id,
            is_output=is_output,
            dataset_id=dataset_id,
            job_id=job_id,
            first_seen=use.first_seen,
            last_seen=use.last_seen,
            declared_at=use.declared_at,
            traits=use.traits,
            claims=array_text(sorted(use.claims)) if use.claims else "{}",
            facets=_json(use.facets) if use.facets else "{}",
            schema_rank=rank + 8 * has_types if schema_id else None,
            schema_at=schema_at,
            schema_id=schema_id,
            version=use.version,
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


def _history(history: FacetHistory) -> Iterator[types.HistoryChange]:
    for (dataset_id, job_id, content_id), content in history.contents.items():
        yield types.HistoryChange(
            id=content.id,
            dataset_id=dataset_id,
            job_id=job_id,
            content_id=content_id,
            first_seen=content.first_seen,
            last_seen=content.last_seen,
            facet_id=content.facet.id,
            first_read=content.first_read,
            last_read=content.last_read,
            is_written=content.is_written,
            declarations=" ".join(content.declarations) if content.declarations else None,
        )


def _tests(tests: TestResults) -> Iterator[types.TestChange]:
    for (dataset_id, test_id, due_at), test in tests.latest.items():
        yield types.TestChange(
            dataset_id=dataset_id,
            test_id=test_id,
            stamp=test.event.stamp,
            run_id=test.event.run_id,
            result=None if test.result is None else _json(test.result),
            due_at=due_at,
        )


def _edges(uses: Uses) -> Iterator[types.EdgeChange]:
    for (job_id, is_output, dataset_id), seen in uses.by_job.items():
        yield types.EdgeChange(
            job_id=job_id,
            is_output=is_output,
            dataset_id=dataset_id,
            first_seen=seen.first_seen,
            last_seen=seen.last_seen,
        )


def _named(id: str, named: Named) -> types.NamedChange:
    return types.NamedChange(
        id=id,
        namespace=named.namespace,
        name=named.name,
        first_seen=named.first_seen,
        last_seen=named.last_seen,
        facets=_json(named.facets),
        parent=named.parent,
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


def array_text(ids: Iterable[str]) -> str:
    return f"{{{','.join(ids)}}}"


def _json(value: object) -> str:
    return _encode(value).decode()
