"""What the routes share: paging, limits, and finding what a path names."""

from collections.abc import Sequence
from typing import Any

from aiohttp import web

from ingester.http import parameters
from ingester.http.api.answers import json_answer
from ingester.queries.marquez import datasets, jobs, namespaces, runs
from ingester.queries.marquez.pages import Name, Page, Window
from ingester.queries.pool import Snapshot

MOST_ROWS = 1000
MOST_OFFSET = 1_000_000
MOST_DEPTH = 100


def window(request: web.Request, default: int = 100) -> Window:
    limit = parameters.integer(request, "limit", default)
    return Window(min(limit, MOST_ROWS), parameters.integer(request, "offset", 0, most=MOST_OFFSET))


def depth(request: web.Request) -> int:
    return parameters.integer(request, "depth", 20, most=MOST_DEPTH)


def answer(body: dict[str, Any], *, cut: bool) -> web.Response:
    """An answer that is whole has only Marquez's keys, for clients that refuse others."""
    return json_answer(body | {"truncated": True} if cut else body)


def is_capped(request: web.Request, rows: int) -> bool:
    return rows == MOST_ROWS < parameters.integer(request, "limit", 0)


def listing(
    request: web.Request, key: str, items: Sequence[Any], page: Page[Any] | None = None
) -> web.Response:
    """`page` gives `totalCount`, where Marquez has one."""
    total = {"totalCount": page.total} if page else {}
    return answer({**total, key: items}, cut=is_capped(request, len(items)) or bool(page and page.cut))


def not_found(kind: str, name: object) -> web.HTTPNotFound:
    return web.HTTPNotFound(text=f"{kind} '{name}' not found.")


def named(request: web.Request, kind: str) -> Name:
    return Name(parameters.required(request, "namespace"), parameters.required(request, kind))


async def dataset(snapshot: Snapshot, name: Name) -> datasets.Dataset:
    if found := await datasets.datasets(snapshot, [name]):
        return found[name]
    raise await _missing(snapshot, "Dataset", name)


async def job(snapshot: Snapshot, name: Name) -> jobs.Job:
    if found := await jobs.job(snapshot, name):
        return found
    raise await _missing(snapshot, "Job", name)


async def run(snapshot: Snapshot, request: web.Request, parameter: str) -> runs.Run:
    """Without its details."""
    run_id = parameters.uuid(request, parameter)
    if found := await runs.runs(snapshot, [run_id]):
        return found[run_id]
    raise not_found("Run", run_id)


async def _missing(snapshot: Snapshot, kind: str, name: Name) -> web.HTTPNotFound:
    if await namespaces.namespace(snapshot, name.namespace):
        return not_found(kind, name.name)
    return not_found("Namespace", name.namespace)
