"""Lists, the latest first. A cursor holds the last item's place in that order, so new items shift no page."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Annotated, Generic, NamedTuple, TypeVar

import msgspec
from aiohttp import web

from ingester.http import parameters
from ingester.http.api.v2.inputs import Parameter, number

T = TypeVar("T")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LONGEST_NAME = 300  # a cursor must fit in a URL


class Place(NamedTuple):
    age: int
    name: str


class Page(msgspec.Struct, Generic[T]):
    """`next` is the cursor for the next page. A last page is `truncated` if the list goes on out of reach."""

    items: list[T]
    next: str | None
    truncated: bool


def place(at: datetime, *names: object) -> Place:
    """`names` tell apart the items of one instant."""
    name = "\0".join(map(str, names))
    digest = sha256(name.encode()).hexdigest()[:16] if len(name) > _LONGEST_NAME else ""
    return Place((_EPOCH - at) // timedelta(microseconds=1), name[:_LONGEST_NAME] + digest)


async def page(
    latest: Callable[[int], Awaitable[list[T]]],
    place_of: Callable[[T], Place],
    after: Place | None,
    limit: int,
    reach: int,
) -> Page[T]:
    """`latest(n)` gives the latest n items, breaking ties as it likes. No page lies beyond `reach` items."""
    most = limit + 8
    while most < reach:
        found = await latest(most)
        if len(found) < most:
            return page_of(found, place_of, after, limit, reach)
        edge = max(place_of(each).age for each in found)  # that instant may have more items
        result = page_of([each for each in found if place_of(each).age < edge], place_of, after, limit, reach)
        if result.next:
            return result
        most *= 4
    return page_of(await latest(reach), place_of, after, limit, reach)


def place_by_name(rank: int, *names: object) -> Place:
    """For a list that is not by time."""
    return place(_EPOCH, *names)._replace(age=rank)


def page_of(
    found: list[T], place_of: Callable[[T], Place], after: Place | None, limit: int, reach: int
) -> Page[T]:
    """A page of what is at hand: the whole list, or `reach` items of it."""
    rest = sorted((each for each in found if after is None or place_of(each) > after), key=place_of)
    if len(rest) <= limit:
        return Page(rest, None, truncated=len(found) >= reach)
    cursor = urlsafe_b64encode(msgspec.json.encode(place_of(rest[limit - 1]))).decode().rstrip("=")
    return Page(rest[:limit], cursor, truncated=False)


def _read_cursor(request: web.Request, name: str) -> Place | None:
    if (text := parameters.text(request, name)) is None:
        return None
    try:
        return msgspec.json.decode(urlsafe_b64decode(text + "=="), type=Place)
    except (ValueError, RecursionError):
        raise parameters.bad(name, "must be the `next` of an earlier page") from None


Cursor = Annotated[
    Place | None,
    Parameter("The `next` of the page before. Keep the other parameters.", {"type": "string"}, _read_cursor),
]
Limit = Annotated[int, number("The most items on a page.", 50, 500)]
