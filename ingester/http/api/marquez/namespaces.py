"""Namespaces, sources and tags. A source is a namespace that holds datasets."""

from aiohttp import web

from ingester.http import parameters
from ingester.http.api.answers import json_answer
from ingester.http.api.marquez import typed
from ingester.http.api.marquez.common import listing, not_found, window
from ingester.http.api.marquez.shapes import NEVER, Json, tag_names
from ingester.http.reading import snapshot
from ingester.queries.marquez import namespaces
from ingester.queries.marquez.namespaces import Namespace


async def list_namespaces(request: web.Request) -> web.Response:
    wanted = window(request)
    async with snapshot(request) as reading:
        found = await namespaces.namespaces(reading)
    return listing(request, "namespaces", list(map(_namespace, wanted.of(found))))


async def get_namespace(request: web.Request) -> web.Response:
    name = parameters.required(request, "namespace")
    async with snapshot(request) as reading:
        if found := await namespaces.namespace(reading, name):
            return json_answer(_namespace(found))
    raise not_found("Namespace", name)


async def list_sources(request: web.Request) -> web.Response:
    wanted = window(request)
    async with snapshot(request) as reading:
        found = [each for each in await namespaces.namespaces(reading) if each.first_dataset_at]
    return listing(request, "sources", list(map(_source, wanted.of(found))))


async def get_source(request: web.Request) -> web.Response:
    name = parameters.required(request, "source")
    async with snapshot(request) as reading:
        if (found := await namespaces.namespace(reading, name)) and found.first_dataset_at:
            return json_answer(_source(found))
    raise not_found("Source", name)


async def list_tags(request: web.Request) -> web.Response:
    wanted = window(request)
    async with snapshot(request) as reading:
        names = tag_names(await namespaces.tags(reading))
    return listing(request, "tags", [{"name": each, "description": None} for each in wanted.of(names)])


def _namespace(it: Namespace) -> Json:
    return {
        "name": it.name,
        "createdAt": it.first_seen or NEVER,
        "updatedAt": it.first_seen or NEVER,
        "ownerName": "anonymous",
        "description": None,
        "isHidden": False,
    }


def _source(it: Namespace) -> Json:
    scheme = it.name.partition(":")[0].upper()
    return {
        "type": "POSTGRESQL" if scheme == "POSTGRES" else scheme,
        "name": it.name,
        "createdAt": it.first_dataset_at,
        "updatedAt": it.first_dataset_at,
        "connectionUrl": typed.uri(it.name),
        "description": None,
    }
