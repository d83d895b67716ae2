"""One process of several, from both ends of the socket on which its parent asks how it is."""

import asyncio
import os
import pickle
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from socket import socket
from typing import NamedTuple

from prometheus_client import REGISTRY, Metric

from ingester.http.server import Problems
from ingester.settings import Settings
from ingester.worker.worker import Worker

_PATIENCE = 4.0
_CHECK_EVERY = 0.05
_LENGTH_BYTES = 4


class Report(NamedTuple):
    health: list[str]
    readiness: list[str]
    metrics: list[Metric]


class SupervisedWorker(Worker):
    """Answers its parent instead of HTTP, from the event loop, so that a stuck one gives no answer."""

    def __init__(self, settings: Settings, parent: socket, *, until_idle: bool) -> None:
        super().__init__(settings, until_idle=until_idle)
        self._parent = parent

    @asynccontextmanager
    async def observed(self, health: Problems, readiness: Problems) -> AsyncIterator[None]:
        questions, answers = await asyncio.open_connection(sock=self._parent)

        async def answer() -> None:
            with suppress(ConnectionError):
                while await questions.read(1):
                    report = pickle.dumps(Report(health(), readiness(), list(REGISTRY.collect())))
                    answers.write(len(report).to_bytes(_LENGTH_BYTES) + report)
            signal.raise_signal(signal.SIGTERM)  # the parent was killed, and nobody else would stop us

        answering = asyncio.create_task(answer())
        try:
            yield
        finally:
            answering.cancel()
            answers.close()


class Child:
    def __init__(self, number: int, pid: int, socket: socket) -> None:
        self.number = number
        self.socket = socket
        self.report = Report([], [], [])
        self._pid = pid
        self._status: int | None = None
        self._asking: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        self._answers, self._questions = await asyncio.open_connection(sock=self.socket)

    def label(self, problem: str) -> str:
        return f"process {self.number}: {problem}"

    async def refresh(self) -> None:
        """With no answer its last metrics stand, since a counter that fell would look like a restart."""
        if self._asking is None or self._asking.done():
            self._asking = asyncio.create_task(self._ask())
        if (await asyncio.wait([self._asking], timeout=_PATIENCE))[1]:
            silent = [f"no answer for {_PATIENCE:.0f} s"]
            self.report = Report(silent, silent, self.report.metrics)

    def send(self, which: signal.Signals) -> None:
        if self._status is None:  # or the id may be another process's by now
            os.kill(self._pid, which)

    async def wait(self) -> int:
        """Its exit status, or minus the signal that ended it."""
        while not (found := os.waitpid(self._pid, os.WNOHANG))[0]:
            await asyncio.sleep(_CHECK_EVERY)
        self._status = os.waitstatus_to_exitcode(found[1])
        self._questions.close()
        return self._status

    async def _ask(self) -> None:
        try:
            if not self._questions.is_closing():
                self._questions.write(b"?")
            length = int.from_bytes(await self._answers.readexactly(_LENGTH_BYTES))
            self.report = pickle.loads(await self._answers.readexactly(length))  # from our own fork
        except (asyncio.IncompleteReadError, ConnectionError):
            self.report = Report([], ["worker: stopping"], self.report.metrics)
