"""An outage is never a reason to give up: back off, try again, and say why without flooding the log."""

import asyncio
import logging
import random
import time

from ingester.observability import metrics

log = logging.getLogger(__name__)

_FIRST_DELAY, _LONGEST_DELAY = 0.1, 5.0
_REMIND_EVERY = 60.0

ONGOING: set["Outage"] = set()


def is_up(dependency: str) -> bool:
    return all(each.dependency != dependency for each in ONGOING.copy())


def problems() -> list[str]:
    return sorted({f"{each.dependency}: {each.cause}" for each in ONGOING.copy()})


def answered(dependency: str, asked_at: float) -> None:
    """Ends the outages that only wait for a sign of life, unless they have failed again since."""
    for each in ONGOING.copy():
        if each.dependency == dependency and each.passing and each.failed_at <= asked_at:
            each.over()


class Outage:
    """The state of one caller's dealings with a dependency, such as "postgres" or "kafka"."""

    def __init__(self, dependency: str) -> None:
        self.dependency = dependency
        self.cause = ""
        self.passing = False
        self.failed_at = self._since = self._logged_at = 0.0
        metrics.RETRIES.labels(dependency)
        metrics.DEPENDENCY_UP.labels(dependency).set_function(lambda: is_up(dependency))

    def failed(self, cause: str, *, passing: bool = False) -> None:
        """`passing`: it is over once the dependency answers anyone, since this caller may never ask again."""
        self.passing = passing and (self.passing or self not in ONGOING)
        self.failed_at = now = time.monotonic()
        self.cause = cause
        if self not in ONGOING:
            ONGOING.add(self)
            self._since = self._logged_at = now
            log.warning("%s is unavailable, and will be retried: %s", self.dependency, cause)
        elif now - self._logged_at >= _REMIND_EVERY:
            self._logged_at = now
            log.warning("%s is still unavailable after %.0f s: %s", self.dependency, now - self._since, cause)

    async def back_off(self, cause: str) -> None:
        """Waits about as long as the outage has lasted: that doubles, however many callers share it."""
        self.failed(cause)
        metrics.RETRIES.labels(self.dependency).inc()
        delay = min(_FIRST_DELAY + self.failed_at - self._since, _LONGEST_DELAY)
        await asyncio.sleep(delay * random.uniform(0.5, 1))

    def over(self) -> None:
        if self in ONGOING:
            ONGOING.discard(self)
            log.info("%s is back after %.0f s", self.dependency, time.monotonic() - self._since)
