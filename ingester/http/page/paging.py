"""Long lists, a page at a time. Each list of a view keeps its page's number in a parameter of its own."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from aiohttp import web

from ingester.http import parameters

T = TypeVar("T")

_LAST = 10_000  # so that what is read fits an integer of Postgres


class Paged(NamedTuple, Generic[T]):
    name: str  # of its parameter, and the id of its card
    items: Sequence[T]
    first: int  # the place of the first item, from 1
    total: int | None  # if it is known
    before: str | None  # the addresses of the pages on either side
    after: str | None


class Pages:
    def __init__(self, request: web.Request) -> None:
        self._request = request

    def reach(self, size: int, *names: str) -> int:
        """How many items to read for these lists: one more than shows, to tell whether they go on."""
        return size * max(map(self._number, names)) + 1

    def of(self, name: str, found: Sequence[T], size: int, *, is_complete: bool = False) -> Paged[T]:
        """`found` has `reach` items, or all. A page past the end gives the last."""
        number = min(self._number(name), max(1, -(-len(found) // size)))
        start, goes_on = (number - 1) * size, len(found) > number * size
        return Paged(
            name,
            found[start : start + size],
            start + 1,
            len(found) if is_complete or not goes_on else None,
            self.address(name, **{name: number - 1}) if number > 1 else None,
            self.address(name, **{name: number + 1}) if goes_on else None,
        )

    def address(self, card: str, **changes: str | int) -> str:
        """This view with some parameters changed, scrolled to a card."""
        return str(self._request.rel_url.update_query(changes).with_fragment(card)).lstrip("/")

    def _number(self, name: str) -> int:
        return parameters.integer(self._request, name, 1, least=1, most=_LAST)
