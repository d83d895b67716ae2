"""Lays a batch's payloads end to end, so that Postgres compresses each against others like it."""

from collections.abc import Iterable
from itertools import groupby

import msgspec

from ingester.model.events import Arrival
from ingester.model.merge.quality import failed_tests
from ingester.store.row_types import EventChange, PackChange

PACK_SIZE = 131_072  # the twin of `store.pack_size`
_PORTION_SIZE = 98_304  # a larger one compresses a little better, but a read opens half of it

_encode = msgspec.json.Encoder().encode


def packed(arrivals: Iterable[Arrival]) -> tuple[list[bytes], list[PackChange], list[EventChange]]:
    """The payloads in order, where among them each pack is, and where in a pack each event."""
    packs: list[PackChange] = []
    events: list[EventChange] = []
    end = 0
    arrivals = sorted(arrivals, key=_likeness)
    for (topic, producer), alike in groupby(arrivals, _origin):
        for some in _in_portions(alike):
            names: dict[str, int] = {}
            start = end
            for arrival in some:
                events.append(_event(arrival, len(packs), end - start, names))
                end += len(arrival.event.payload)
            for at in range(start, end, PACK_SIZE):
                about = (producer, [*names]) if at == start else (None, [])
                packs.append(PackChange(len(packs), topic, *about, at, min(end - at, PACK_SIZE)))
    return [each.event.payload for each in arrivals], packs, events


def _origin(arrival: Arrival) -> tuple[str, str | None]:
    return arrival.message.topic, arrival.event.producer


def _likeness(arrival: Arrival) -> tuple[object, ...]:
    """Jobs with the same facets are of one kind."""
    event = arrival.event
    kind, name = ([*event.job.facets], event.job.name) if event.job else ([], "")
    return arrival.message.topic, event.producer or "", kind, name, event.time


def _in_portions(arrivals: Iterable[Arrival]) -> Iterable[list[Arrival]]:
    """Each fits a pack, or is one event."""
    portion: list[Arrival] = []
    size = 0
    for arrival in arrivals:
        size += (length := len(arrival.event.payload))
        if portion and size > _PORTION_SIZE:
            yield portion
            portion, size = [], length
        portion.append(arrival)
    yield portion


def _event(arrival: Arrival, pack: int, start: int, names: dict[str, int]) -> EventChange:
    """Adds the names of its run facets to those of its pack."""
    event, message = arrival.event, arrival.message
    run_facets = None
    if spans := event.run_facets.spans:
        places, offsets, lengths = [], [], []
        for name, offset, length in spans:
            places.append(names.get(name) or names.setdefault(name, len(names) + 1))
            offsets.append(event.run_start + offset)
            lengths.append(length)
        run_facets = f"{{{_encode(places + offsets + lengths)[1:-1].decode()}}}"
    tags = event.run_facets.get("tags")
    sql = event.job.facets.get("sql") if event.job else None
    return EventChange(
        id=event.id,
        run_id=event.run_id,
        job_id=event.job.id if event.job else None,
        event_time=event.time,
        received_at=arrival.received_at,
        kafka_partition=message.partition,
        kafka_offset=message.offset,
        pack=pack,
        start=start,
        length=len(event.payload),
        has_tags=bool(tags and tags.normal),
        event_type=event.type,
        warnings=event.warnings or None,
        failed_tests=failed_tests(event) or None,
        run_facets=run_facets,
        statement_id=sql.id if sql and sql.normal else None,
    )
