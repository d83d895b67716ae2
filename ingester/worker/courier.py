"""Takes one target what is due, and keeps the record of what it has been told."""

import logging
import time
from collections.abc import Collection
from copy import copy
from functools import partial

from ingester.model.notices import Notice
from ingester.notifying.board import Board
from ingester.notifying.target import Dispatch, Target, Undelivered
from ingester.observability import metrics
from ingester.settings import Settings
from ingester.store import notices
from ingester.store.database import Database
from ingester.store.leases import Lease

log = logging.getLogger(__name__)

_MOST_CHECKS = 12  # between attempts: a minute by default
_LOG_EVERY = 60.0


class Courier:
    """A target's trouble is no `Outage`, which would make the worker unready."""

    def __init__(self, settings: Settings, target: Target, database: Database, lease: Lease) -> None:
        self.target, self._database, self._lease = target, database, lease
        self._longest_delay = _MOST_CHECKS * settings.check_interval
        self._failing_since: float | None = None
        self._next_attempt = self._next_warning = 0.0
        self._waiting = metrics.NOTIFICATIONS_WAITING.labels(target.name)
        self._sent, self._failed = (
            metrics.NOTIFICATIONS.labels(target.name, each) for each in ("sent", "failed")
        )

    async def deliver(self, board: Board, now: float, *, is_last: bool = False) -> None:
        """Makes one attempt at each thing that is due. The board may change during any of them."""
        tried: set[str] = set()
        while True:
            due = self.target.due(board.notices.values(), now, is_last)
            self._waiting.set(sum(len(each.notices) for each in due))
            dispatch = next((each for each in due if each.news not in tried), None)
            if not dispatch or (time.monotonic() < self._next_attempt and not is_last):
                return
            tried.add(dispatch.news)
            if not await self._attempt(dispatch, now):
                return

    def stand_down(self) -> None:
        self._waiting.set(0)

    async def _attempt(self, dispatch: Dispatch, now: float) -> bool:
        """The attempt is noted first. After a crash the news is then told again, and so is its closing."""
        originals = dispatch.notices
        dispatch = dispatch._replace(notices=[copy(each) for each in originals])
        untried = [each for each in originals if self.target.name not in each.told]
        for each in untried:
            each.told[self.target.name] = None  # before any wait, or the board could be done with it
        await self._lease.confirm()
        await self._note(untried, None)
        try:
            await self.target.send(dispatch, now)
        except Exception as error:
            self._fail(str(error) if isinstance(error, Undelivered) else type(error).__name__)
            if not self.target.keeps_state:
                await self._forget(untried)
            return False
        if dispatch.news == "closed":
            await self._forget(originals)
        elif dispatch.news == "opened" or not self.target.keeps_state:
            await self._note(originals, now)
        self._sent.inc()
        if self._failing_since is not None:
            log.info("Notifications reach %s again", self.target.name)
        self._failing_since, self._next_warning = None, 0
        return True

    async def _note(self, told: Collection[Notice], at: float | None) -> None:
        for each in told:
            each.told[self.target.name] = at
        if ids := [each.incident_id for each in told]:
            await self._database.call(partial(notices.note_told, target=self.target.name, ids=ids, at=at))

    async def _forget(self, told: Collection[Notice]) -> None:
        for each in told:
            del each.told[self.target.name]
        if ids := [each.incident_id for each in told]:
            await self._database.call(partial(notices.forget_told, target=self.target.name, ids=ids))

    def _fail(self, cause: str) -> None:
        """Waits as long as the trouble has lasted, so the delay doubles."""
        now = time.monotonic()
        self._failing_since = self._failing_since or now
        self._next_attempt = now + min(now - self._failing_since, self._longest_delay)
        self._failed.inc()
        if now >= self._next_warning:
            self._next_warning = now + _LOG_EVERY
            log.warning("Cannot notify %s, and will try again: %s", self.target.name, cause)
