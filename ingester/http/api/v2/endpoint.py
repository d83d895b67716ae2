"""An endpoint is a function of a snapshot and annotated parameters, which returns a struct."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, get_type_hints

from aiohttp import web

from ingester.http.api.answers import json_answer
from ingester.http.api.v2.inputs import Parameter
from ingester.http.parameters import bad
from ingester.http.reading import LIMITED, snapshot


class Endpoint:
    def __init__(self, path: str, function: Callable[..., Awaitable[Any]]) -> None:
        hints = get_type_hints(function, include_extras=True)
        del hints["snapshot"]
        self.path = path
        self.name = function.__name__
        self.description = inspect.getdoc(function) or ""
        self.result = hints.pop("return")
        self.parameters: dict[str, Parameter] = {name: each.__metadata__[0] for name, each in hints.items()}
        self._function = function

    def is_in_path(self, name: str) -> bool:
        return f"{{{name}}}" in self.path

    async def answer(self, request: web.Request) -> web.Response:
        known = [name for name in self.parameters if not self.is_in_path(name)]
        for name in request.query:  # a misspelt `as_of` must not get today's answer
            if name not in known:
                raise bad(ascii(name[:40]), f"is not a parameter; there are: {', '.join(known) or 'none'}")
            if len(request.query.getall(name)) > 1:
                raise bad(name, "is given more than once")
        arguments = {name: each.read(request, name) for name, each in self.parameters.items()}
        async with snapshot(request) as reading:
            result = await self._function(reading, **arguments)
        answer = json_answer(result)
        if request[LIMITED]:
            answer.headers["Lineage-Limited"] = "true"
        return answer


def missing(kind: str) -> web.HTTPNotFound:
    """The queries do not tell what is hidden from what is absent, so neither does this."""
    return web.HTTPNotFound(text=f"no such {kind} is known")
