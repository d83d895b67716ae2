"""Runs several workers as one unit, since one Python process can use only one core.

Each is a member of the consumer group in its own right. The parent does no ingesting: it serves their probes
and metrics as one, passes a signal on, and ends them all once any has ended.
"""

import asyncio
import logging
import os
import signal
import socket
from contextlib import suppress

import uvloop
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CollectorRegistry

from ingester.http.server import observable, serving
from ingester.observability.errors import UserError
from ingester.settings import Settings
from ingester.worker.child import Child, SupervisedWorker
from ingester.worker.combined_metrics import CombinedMetrics

log = logging.getLogger(__name__)

_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_TIME_TO_LEAVE = 12.0  # after the drain, for a worker to stop its agents and leave the group


def run_processes(settings: Settings, *, until_idle: bool) -> None:
    """Call it before any thread starts. It forks, and returns or raises in each process once that is done."""
    children: list[Child] = []
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)  # until each process is ready to handle them
    for number in range(1, settings.processes + 1):
        ours, theirs = socket.socketpair()
        if pid := os.fork():
            theirs.close()
            children.append(Child(number, pid, ours))
            continue
        for each in (ours, *(child.socket for child in children)):
            each.close()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
        worker = SupervisedWorker(_for_process(settings, number), theirs, until_idle=until_idle)
        return uvloop.run(worker.run_until_signalled())
    return asyncio.run(_Supervisor(settings, children, until_idle).run())


def _for_process(settings: Settings, number: int) -> Settings:
    """Two static members with one id would fence each other out."""
    own = {
        name: f"{value}-{number}"
        for name, value in settings.kafka.items()
        if name.endswith("group.instance.id")
    }
    return settings.model_copy(update={"kafka": {**settings.kafka, **own}})


class _Supervisor:
    def __init__(self, settings: Settings, children: list[Child], until_idle: bool) -> None:
        self._settings = settings
        self._children = children
        self._until_idle = until_idle
        self._stop = asyncio.Event()
        self._failure: str | None = None

    async def run(self) -> None:
        for each in _SIGNALS:
            asyncio.get_running_loop().add_signal_handler(each, self._stop.set)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
        for child in self._children:
            await child.connect()
        ended = asyncio.gather(*map(self._watch, self._children))
        try:
            async with serving(self._routes(), self._settings.listen):
                log.info("Running %d worker processes", len(self._children))
                await self._stop.wait()
                await self._end(ended)
        finally:
            await self._end(ended)
        if self._failure:
            raise UserError(self._failure)

    async def _watch(self, child: Child) -> None:
        status = await child.wait()
        was_asked = self._stop.is_set() and (status == 0 or -status in _SIGNALS)  # it may have been starting
        if not (was_asked or (self._until_idle and status == 0) or self._failure):
            how = f"with status {status}" if status >= 0 else f"by signal {-status}"
            self._failure = f"worker process {child.number} ended {how}, so the others were stopped"
        self._stop.set()

    async def _end(self, ended: asyncio.Future[list[None]]) -> None:
        self._stop.set()
        for child in self._children:
            child.send(signal.SIGTERM)
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(ended), self._settings.drain_timeout + _TIME_TO_LEAVE)
        for child in self._children:
            child.send(signal.SIGKILL)
        await ended

    def _routes(self) -> web.Application:
        children, registry = self._children, CollectorRegistry()
        registry.register(CombinedMetrics(lambda: [child.report.metrics for child in children]))
        routes = observable(
            health=lambda: [child.label(each) for child in children for each in child.report.health],
            readiness=lambda: [child.label(each) for child in children for each in child.report.readiness],
            registry=registry,
        )

        @web.middleware
        async def ask_first(request: web.Request, handler: Handler) -> web.StreamResponse:
            await asyncio.gather(*(child.refresh() for child in children))
            return await handler(request)

        routes.middlewares.append(ask_first)
        return routes
