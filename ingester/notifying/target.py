"""What Alertmanager and Apprise's services have in common."""

from collections.abc import Collection
from typing import Literal, NamedTuple, Protocol

from ingester.model.notices import Notice


class Undelivered(Exception):
    """The text says why, and holds no part of a URL."""


class Dispatch(NamedTuple):
    """One message, or one round of alerts. Each notice has a story."""

    news: Literal["opened", "still open", "closed"]
    notices: list[Notice]


class Target(Protocol):
    name: str
    keeps_state: bool  # a repeat, or the closing of what it never heard of, then disturbs nobody

    def due(self, notices: Collection[Notice], now: float, is_last: bool) -> list[Dispatch]:
        """In the order in which to send them. `is_last`: no more news will come to go with them."""

    async def send(self, dispatch: Dispatch, now: float) -> None:
        """Makes one attempt, and raises `Undelivered` if that fails."""
