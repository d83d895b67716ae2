"""Kinds of parameter. Each reads itself from a request and describes itself, so the two cannot part."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any
from uuid import UUID

from aiohttp import web

from ingester.http import parameters


@dataclass(frozen=True, eq=False)
class Parameter:
    """Goes in an endpoint's signature, as in `depth: Annotated[int, number(...)]`."""

    description: str
    schema: dict[str, Any]
    read: Callable[[web.Request, str], Any]
    required: bool = False


def text(description: str) -> Parameter:
    return Parameter(description, {"type": "string"}, parameters.text)


def required(description: str) -> Parameter:
    return replace(text(description), read=parameters.required, required=True)


def number(description: str, default: int, most: int, *, least: int = 1) -> Parameter:
    return Parameter(
        description,
        {"type": "integer", "default": default, "minimum": least, "maximum": most},
        lambda request, name: parameters.integer(request, name, default, least=least, most=most),
    )


def choice(description: str, *choices: str, default: str | None = None) -> Parameter:
    return Parameter(
        description,
        {"type": "string", "enum": list(choices)} | ({"default": default} if default else {}),
        lambda request, name: parameters.choice(request, name, choices) or default,
    )


def flag(description: str, *, default: bool = False) -> Parameter:
    return Parameter(
        description,
        {"type": "boolean", "default": default},
        lambda request, name: parameters.flag(request, name) if parameters.text(request, name) else default,
    )


def moment(description: str) -> Parameter:
    return Parameter(description, {"type": "string", "format": "date-time"}, parameters.moment)


Namespace = Annotated[str, required("Its namespace.")]
Name = Annotated[str, required("Its whole name.")]
RunId = Annotated[
    UUID, Parameter("The run's id.", {"type": "string", "format": "uuid"}, parameters.uuid, required=True)
]
IncidentId = Annotated[
    UUID,
    Parameter("The incident's id.", {"type": "string", "format": "uuid"}, parameters.uuid, required=True),
]
