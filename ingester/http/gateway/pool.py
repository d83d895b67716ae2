"""Checks small bodies at once and others in child processes: a parser holds the GIL, so threads won't do."""

import asyncio
import logging
import multiprocessing
import os
import signal
import threading
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

from ingester.http.gateway.body import SMALL
from ingester.http.gateway.checker import Checker, Verdict
from ingester.http.gateway.refusal import Refusal
from ingester.http.gateway.scope import Scope
from ingester.observability.logs import configure_logging
from ingester.observability.memory import collect_seldom
from ingester.settings import Settings
from ingester.settings.parsing import MIB

log = logging.getLogger(__name__)

_SHARE_FOR_WAITING = 0.75  # of gateway_timeout

_checker: Checker  # a child's own


class CheckerPool:
    """Bodies up to 1 MiB are common, so they do not queue behind those of 30."""

    def __init__(self, settings: Settings) -> None:
        self._small = Checker(settings, settings.gateway_max_batch)
        self._medium, self._large = _CheckerProcess(settings), _CheckerProcess(settings)

    async def check(self, body: bytes, scope: Scope | None, batch: bool) -> list[Verdict]:
        """A check is never cut short, or an event that takes long would be refused on every try."""
        if len(body) <= SMALL:
            return self._small.check(body, scope, batch)
        return await (self._medium if len(body) <= MIB else self._large).check(body, scope, batch)

    def close(self) -> None:
        self._medium.close()
        self._large.close()


class _CheckerProcess:
    """One child, started when first needed. Waiting happens here, where a caller can still give up."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = asyncio.Lock()
        self._child: ProcessPoolExecutor | None = None

    async def check(self, body: bytes, scope: Scope | None, batch: bool) -> list[Verdict]:
        try:
            async with asyncio.timeout(self._settings.gateway_timeout * _SHARE_FOR_WAITING):
                await self._lock.acquire()
        except TimeoutError:
            raise Refusal("busy", "the gateway is checking other large bodies") from None
        try:
            return await self._in_child(body, scope, batch)
        finally:
            self._lock.release()

    def close(self) -> None:
        if self._child:
            self._child.shutdown(wait=False, cancel_futures=True)
        self._child = None

    async def _in_child(self, body: bytes, scope: Scope | None, batch: bool) -> list[Verdict]:
        try:
            self._child = self._child or ProcessPoolExecutor(
                1, multiprocessing.get_context("spawn"), _start_child, (self._settings,)
            )
            return await asyncio.wrap_future(self._child.submit(_check, body, scope, batch))
        except (BrokenProcessPool, OSError) as error:
            log.error("The process that checks large bodies failed, and will be replaced: %s", error)
            self.close()
            raise Refusal("unavailable", "the gateway could not check the body") from None


def _start_child(settings: Settings) -> None:
    global _checker
    _checker = Checker(settings, settings.gateway_max_batch)
    configure_logging(settings.log_level)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches us too, but the parent is still draining
    collect_seldom()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _check(body: bytes, scope: Scope | None, batch: bool) -> list[Verdict]:
    return _checker.check(body, scope, batch)
