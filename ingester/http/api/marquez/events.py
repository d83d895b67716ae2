"""Events, and the counts on Marquez's dashboard."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, time, timedelta
from itertools import pairwise
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from aiohttp import web

from ingester.http import parameters
from ingester.http.api.answers import json_answer
from ingester.http.api.marquez import common, typed
from ingester.http.api.marquez.shapes import Json
from ingester.http.reading import snapshot
from ingester.queries.marquez import events, namespaces

_EARLIEST, _LATEST = (each.replace(tzinfo=UTC) for each in (datetime.min, datetime.max))  # noqa: DTZ901


async def list_events(request: web.Request) -> web.Response:
    after, before = parameters.moment(request, "after"), parameters.moment(request, "before")
    ascending = parameters.choice(request, "sortDirection", ("asc", "desc")) == "asc"
    window = common.window(request)
    async with snapshot(request) as reading:
        page = await events.events(
            reading, after or _EARLIEST, before or _LATEST, window, ascending=ascending
        )
    return common.listing(request, "events", list(map(typed.event, page.items)), page)


async def event_stats(request: web.Request) -> web.Response:
    bounds = _bounds(request)
    async with snapshot(request) as reading:
        return _intervals(bounds, (each._asdict() for each in await events.event_counts(reading, bounds)))


async def job_stats(request: web.Request) -> web.Response:
    return await _growth(request, "job")


async def dataset_stats(request: web.Request) -> web.Response:
    return await _growth(request, "dataset")


async def source_stats(request: web.Request) -> web.Response:
    bounds = _bounds(request)
    async with snapshot(request) as reading:
        times = [
            each.first_dataset_at for each in await namespaces.namespaces(reading) if each.first_dataset_at
        ]
    return _intervals(bounds, ({"count": sum(each < end for each in times)} for end in bounds[1:]))


async def _growth(request: web.Request, kind: Literal["job", "dataset"]) -> web.Response:
    bounds = _bounds(request)
    async with snapshot(request) as reading:
        return _intervals(
            bounds, ({"count": each} for each in await events.known_by(reading, kind, bounds[1:]))
        )


def _intervals(bounds: Sequence[datetime], counts: Iterable[Json]) -> web.Response:
    spans = zip(pairwise(bounds), counts, strict=True)
    return json_answer([{"startInterval": start, "endInterval": end, **each} for (start, end), each in spans])


def _bounds(request: web.Request) -> list[datetime]:
    """Of the last 24 hours or the last 7 days, the one under way included."""
    parameters.required(request, "period")
    now = parameters.moment(request, "at") or datetime.now(UTC)
    try:
        if parameters.choice(request, "period", ("DAY", "WEEK")) == "DAY":
            hour = now.replace(minute=0, second=0, microsecond=0)
            return [hour + timedelta(hours=each) for each in range(-23, 2)]
        zone = _zone(request)
        today = datetime.combine(now.astimezone(zone), time(), zone)
        return [(today + timedelta(days=each)).astimezone(UTC) for each in range(-6, 2)]
    except OverflowError:
        raise parameters.bad("at", "is too early or too late") from None


def _zone(request: web.Request) -> ZoneInfo:
    try:
        return ZoneInfo(parameters.text(request, "timezone") or "UTC")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise parameters.bad("timezone", "must be the name of a time zone, such as Europe/Paris") from None
