"""Gets each event to one target, or finds that the target will never take it.

No status says whether it is about one event or about all: a 403 comes from a revoked token and from a
firewall that dislikes one body, a 400 from a bad event and from a wrong port. So an event is blamed only
once the target has taken another, a witness, between its refusals.
"""

import asyncio
import time
from collections.abc import Callable, Hashable
from functools import partial
from http import HTTPStatus
from weakref import WeakValueDictionary

from ingester.forwarding.client import Answer, Client, Verdict
from ingester.forwarding.scout import KeyedEvent, Scout
from ingester.observability import metrics
from ingester.observability.outage import Outage
from ingester.settings.targets import Target

# The likelier an answer is to come at random, the more witnesses it takes to blame an event for it.
_STRIKES = {Verdict.REFUSED: 1, Verdict.MISCONFIGURED: 3, Verdict.FAULT: 8}
_BETWEEN_FAULTS = 0.2
_SCOUT_AFTER = 2.0  # seconds; most outages are over by then
_OVERTAKE_AFTER = 300.0
_MOST_UNWITNESSED = 10
_NO_EVENT = b"{}"


class Forwarder:
    def __init__(self, name: str, target: Target) -> None:
        self.name = name
        self.concurrency = target.concurrency
        self._client = Client(name, target)
        self._outage = Outage(f"target {name}")
        self._held = metrics.FORWARD_HELD.labels(name)
        self._turns: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        self._last_delivered: KeyedEvent | None = None
        self._signs_of_health = 0
        self._unwitnessed = 0  # events blamed before any was delivered
        self._quiet_until = 0.0

    async def deliver(self, keyed: KeyedEvent, is_ours: Callable[[], bool], scout: Scout) -> Answer | None:
        """Returns the answer that settles it, or None once its partition has gone to another worker."""
        strikes, needed, began = 0, 0, time.monotonic()
        while is_ours():
            async with self._turn(keyed.key):
                answer = await self._send(keyed)
            if answer.is_final:
                return answer
            needed = max(needed, _STRIKES[answer.verdict]) if answer.verdict in _STRIKES else 0
            if needed and strikes > needed:
                self._unwitnessed += self._last_delivered is None
                self._release()
                return answer
            # The last two tries have no witness between them, or two servers that take turns could fool us.
            if needed and (
                strikes == needed
                or await self._has_witness(keyed, answer, scout, time.monotonic() - began)
                or await self._needs_no_witness(answer, scout)
            ):
                strikes += 1
            else:
                strikes = needed = 0
                if answer.verdict in (Verdict.REFUSED, Verdict.MISCONFIGURED):
                    self._held.set(1)
                await self._outage.back_off(answer.summary)
        return None

    async def close(self) -> None:
        self._outage.over()
        await self._client.close()

    async def _has_witness(self, suspect: KeyedEvent, answer: Answer, scout: Scout, waited: float) -> bool:
        """Whether the target takes other events. With no other traffic to tell by, we make some."""
        is_fault = answer.verdict is Verdict.FAULT
        is_taken = partial(self._is_taken, suspect, self._signs_of_health)
        if is_fault:
            await asyncio.sleep(_BETWEEN_FAULTS)
        # It is still the latest of its key, so repeating it disturbs no order.
        if self._last_delivered and await is_taken(self._last_delivered, repeated_after=answer):
            return True
        if waited < _SCOUT_AFTER and answer.verdict is not Verdict.REFUSED:
            return False
        # An event that worked and now fails speaks of an outage, which is no reason to risk the order.
        in_order = self._last_delivered is not None and (is_fault or waited < _OVERTAKE_AFTER)
        return await scout.finds(is_taken, in_order=in_order)

    async def _is_taken(
        self, suspect: KeyedEvent, signs: int, witness: KeyedEvent, repeated_after: Answer | None = None
    ) -> bool:
        async with self._turn(witness.key):
            if self._signs_of_health == signs and witness.event.id != suspect.event.id:
                answer = await self._send(witness)
                # A target that refuses a repeat in another way has remembered the first, so it works.
                if repeated_after and answer.verdict is Verdict.REFUSED:
                    return answer.status != repeated_after.status or self._signs_of_health != signs
        return self._signs_of_health != signs

    async def _needs_no_witness(self, answer: Answer, scout: Scout) -> bool:
        if answer.status == HTTPStatus.CONFLICT:  # after a rewind, every event is one that the target has
            return await self._reads_bodies(answer)
        # A few events with nothing before or behind them would otherwise wait for a witness that never comes.
        is_alone = self._last_delivered is None and scout.backlog is not None
        if not is_alone or max(scout.backlog or 0, self._unwitnessed + 1) > _MOST_UNWITNESSED:
            return False
        if answer.verdict is Verdict.MISCONFIGURED:
            return answer.status is not None and await self._reads_bodies(answer)
        return answer.verdict is Verdict.REFUSED

    async def _reads_bodies(self, refusal: Answer) -> bool:
        """Whether the refusal depends on what is sent."""
        answer = await self._post(_NO_EVENT)
        return answer.verdict in (Verdict.DELIVERED, Verdict.REFUSED) and answer.status != refusal.status

    async def _send(self, keyed: KeyedEvent) -> Answer:
        answer = await self._post(keyed.event.payload)
        if answer.verdict is Verdict.DELIVERED:
            self._last_delivered = keyed
        if answer.is_final:
            self._signs_of_health += 1
            self._release()
        return answer

    async def _post(self, payload: bytes) -> Answer:
        while (wait := self._quiet_until - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        answer = await self._client.post(payload)
        metrics.FORWARD_REQUESTS.labels(self.name, answer.verdict.name.lower()).inc()
        if not answer.is_final:
            self._quiet_until = max(self._quiet_until, time.monotonic() + answer.retry_after)
        return answer

    def _release(self) -> None:
        self._held.set(0)
        self._outage.over()

    def _turn(self, key: Hashable) -> asyncio.Lock:
        return self._turns.setdefault(key, asyncio.Lock())
