"""Gets each event to one target, or finds that the target will never take it."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Hashable
from typing import NamedTuple
from weakref import WeakValueDictionary

from ingester.forwarding.client import Answer, Client, Verdict
from ingester.model.events import Event
from ingester.observability import metrics
from ingester.observability.outage import Outage
from ingester.settings.targets import Target

_STRIKES = 8  # so many that a target which fails at random is hardly ever blamed on an event
_BETWEEN_STRIKES = 0.2
_UPCOMING = 32


class KeyedEvent(NamedTuple):
    key: Hashable  # events with the same key are sent one at a time, in order
    event: Event


class Forwarder:
    def __init__(self, name: str, target: Target) -> None:
        self.name = name
        self.concurrency = target.concurrency
        self.upcoming: deque[KeyedEvent] = deque(maxlen=_UPCOMING)
        self._client = Client(name, target)
        self._outage = Outage(f"target {name}")
        self._held = metrics.FORWARD_HELD.labels(name)
        self._turns: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        self._last_delivered: KeyedEvent | None = None
        self._quiet_until = 0.0

    async def deliver(self, keyed: KeyedEvent, is_ours: Callable[[], bool]) -> Answer | None:
        """Returns the answer that settles it, or None once its partition has gone to another worker."""
        strikes = 0
        while is_ours():
            async with self._turn(keyed.key):
                answer = await self._post(keyed)
            if answer.verdict in (Verdict.DELIVERED, Verdict.REFUSED) or (
                answer.verdict is Verdict.FAULT and strikes == _STRIKES
            ):
                return answer
            if answer.verdict is Verdict.FAULT and await self._takes_others(keyed):
                strikes += 1
            else:
                strikes = 0
                await self._outage.back_off(answer.summary)
        return None

    async def close(self) -> None:
        self._outage.over()
        await self._client.close()

    async def _takes_others(self, suspect: KeyedEvent) -> bool:
        """Whether the target is otherwise healthy. With no other traffic to tell by, we make some."""
        witness = repeated = self._last_delivered
        await asyncio.sleep(_BETWEEN_STRIKES)
        if witness is None:  # nothing has got through yet; what is tried now is sent again in its turn
            self.upcoming.rotate()
            witness = next((each for each in self.upcoming if each.event.id != suspect.event.id), None)
        if witness is None:
            return False
        async with self._turn(witness.key):
            if self._last_delivered not in (None, witness):
                return True
            # It is still the latest of its key, so repeating it disturbs no order.
            verdict = (await self._post(witness)).verdict
        # A target that refuses a repeat has remembered the first, so it works.
        return verdict is Verdict.DELIVERED or (verdict is Verdict.REFUSED and repeated is not None)

    async def _post(self, keyed: KeyedEvent) -> Answer:
        while (wait := self._quiet_until - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        answer = await self._client.post(keyed.event.payload)
        metrics.FORWARD_REQUESTS.labels(self.name, answer.verdict.name.lower()).inc()
        if answer.verdict is Verdict.DELIVERED:
            self._last_delivered = keyed
        if answer.verdict in (Verdict.DELIVERED, Verdict.REFUSED):
            self._held.set(0)
            self._outage.over()
        else:
            self._quiet_until = max(self._quiet_until, time.monotonic() + answer.retry_after)
            if answer.verdict is Verdict.MISCONFIGURED:
                self._held.set(1)
        return answer

    def _turn(self, key: Hashable) -> asyncio.Lock:
        return self._turns.setdefault(key, asyncio.Lock())
