"""One request's way: token, body, checks, Kafka, answer."""

import asyncio
import logging
import time
from collections import Counter

from aiohttp import web
from confluent_kafka import KafkaException

from ingester.http.gateway import metrics, responses
from ingester.http.gateway.body import BodyBuffer
from ingester.http.gateway.checker import Accepted, Verdict
from ingester.http.gateway.pool import CheckerPool
from ingester.http.gateway.refusal import Refusal
from ingester.http.gateway.scope import Scope
from ingester.http.tokens import Tokens, bearer
from ingester.kafka.outgoing import Outgoing
from ingester.kafka.publisher import Publisher
from ingester.observability.outage import Outage
from ingester.settings import Settings

log = logging.getLogger(__name__)


class LineageHandler:
    def __init__(self, settings: Settings, tokens: Tokens | None, checkers: CheckerPool) -> None:
        self.publisher: Publisher | None = None  # None until the topic is ready
        self.failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.busy_connections: set[object] = set()  # the connections that are inside a request
        self._topic = settings.source_topics[0]
        self._timeout = settings.gateway_timeout
        self._tokens = tokens
        self._checkers = checkers
        self._buffer = BodyBuffer(settings)
        self._outage = Outage("kafka")

    async def single(self, request: web.Request) -> web.Response:
        return await self._answer(request, batch=False)

    async def batch(self, request: web.Request) -> web.Response:
        return await self._answer(request, batch=True)

    async def _answer(self, request: web.Request, *, batch: bool) -> web.Response:
        started = time.monotonic()
        try:
            results = await self._ingest(request, batch)
        except Refusal as refusal:
            response = responses.for_one(refusal)
        else:
            response = responses.for_batch(results) if batch else responses.for_one(results[0])
            for outcome, count in Counter(each.reason if each else "published" for each in results).items():
                metrics.EVENTS.labels(outcome).inc(count)
        finally:
            self.busy_connections.discard(request.protocol)
        metrics.REQUESTS.labels("batch" if batch else "single", response.status).inc()
        metrics.SECONDS.observe(time.monotonic() - started)
        if response.status != 200:
            log.debug("Answered %s with %d", request.remote, response.status)
        return response

    async def _ingest(self, request: web.Request, batch: bool) -> list[Refusal | None]:
        scope = self._scope(request)
        if self.publisher is None:
            raise Refusal("unavailable", "the gateway has not reached Kafka yet")
        self.busy_connections.add(request.protocol)
        async with self._buffer.hold(request) as body:
            deadline = asyncio.get_running_loop().time() + self._timeout
            verdicts = await self._checkers.check(body, scope, batch)
            return await self._publish(self.publisher, verdicts, deadline)

    def _scope(self, request: web.Request) -> Scope | None:
        if self._tokens:
            entry = self._tokens.find(bearer(request.headers.get("Authorization", "")))
            if entry is None:
                raise Refusal("unauthorized", "the Authorization header must hold a known bearer token")
            if entry.read and not (entry.jobs or entry.datasets):
                raise Refusal("forbidden", "this token only reads")
            return Scope(entry.jobs, entry.datasets)
        if "Origin" in request.headers:  # any web page can make a browser post to loopback
            raise Refusal("forbidden", "a gateway without tokens takes no request from a web page")
        return None

    async def _publish(
        self, publisher: Publisher, verdicts: list[Verdict], deadline: float
    ) -> list[Refusal | None]:
        """None stands for an event that the broker has acknowledged."""
        entries = [Outgoing(self._topic, *each) if isinstance(each, Accepted) else each for each in verdicts]
        records = [each for each in entries if isinstance(each, Outgoing)]
        await publisher.measure(records)
        # Kafka gets a chance after a long check too.
        deadline = max(deadline, asyncio.get_running_loop().time() + self._timeout / 4)
        unconfirmed = Refusal("unavailable", "Kafka has not confirmed the event; send it again")
        too_large = Refusal("too_large", "$ is larger than the topic allows")
        failed, cause = dict.fromkeys(map(id, records), unconfirmed), None
        try:
            async with asyncio.timeout_at(deadline):
                failures = await publisher.deliver(records)
        except TimeoutError:
            cause = "no acknowledgement in time"
        except KafkaException as error:  # fatal: this producer will never work again
            if not self.failure.done():
                self.failure.set_exception(error)
        else:
            failed = {id(each.record): too_large if each.too_large else unconfirmed for each in failures}
            cause = next((each.error.str() for each in failures if not each.too_large), None)
        if cause:
            self._outage.failed(f"cannot write to {self._topic}: {cause}")
        elif len(failed) < len(records):
            self._outage.over()
        return [each if isinstance(each, Refusal) else failed.get(id(each)) for each in entries]
