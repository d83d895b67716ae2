"""What local Kafka and Postgres share: a private folder, a lasting port, one process at a time."""

import contextlib
import errno
import fcntl
import json
import os
import secrets
import signal
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self

from ingester.local.files import explain, make_private_folder, open_private, write_private
from ingester.local.process import Child, Command
from ingester.observability.errors import UserError

HOST = "127.0.0.1"
_START_SECONDS = 180
_STOP_SECONDS = 60


class Server(ABC):
    """The process inherits a lock on a file in its folder, and so holds it for exactly as long as it lives.

    That tells any other process whether the server runs, which a pid cannot: pids are reused.
    """

    name: ClassVar[str]
    stop_signal: ClassVar[signal.Signals]
    kill_signal: ClassVar[signal.Signals]

    def __init__(self, directory: Path) -> None:
        self.directory = directory.absolute()
        self.data = self.directory / "data"
        self.log = self.directory / "server.log"
        self._lock = self.directory / "server.lock"  # holds the pid of a detached server, else nothing
        self._child: Child | None = None
        self._log_start = 0

    @abstractmethod
    def _new_identity(self) -> dict[str, Any]:
        """Ports and secrets, chosen once and kept beside the data."""

    @abstractmethod
    def _launch(self, lock: int) -> None:
        """Prepares the data if it is new, then calls `_spawn`."""

    @abstractmethod
    def _is_ready(self) -> bool: ...

    @property
    def port(self) -> int:
        return int(self._identity()["port"])

    @property
    def pid(self) -> int | None:
        if self._child and self._child.alive:
            return self._child.pid
        return self._detached_pid()

    @property
    def running(self) -> bool:
        """Whether a server runs in this folder, whoever started it."""
        try:
            with self._lock.open("rb") as lock:
                return not _try_lock(lock.fileno(), fcntl.LOCK_SH)
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError as error:
            raise UserError(f"cannot read {self._lock}: {error.strerror}; check INGESTER_HOME") from error

    @property
    def detached(self) -> bool:
        return self._detached_pid() is not None

    def start(self) -> Self:
        """Returns when the server answers. A restart has the same port and data."""
        try:
            self.launch()
            self.wait_until_ready()
        except BaseException:
            self.kill()
            raise
        return self

    def launch(self) -> None:
        """The first half of `start`, for a caller that has other work to do meanwhile."""
        if self._child and self._child.alive:
            return
        make_private_folder(self.directory)
        open_private(self._lock, "ab").close()
        with self._lock.open("rb") as lock:  # read-only: the server must not choose the pid that we signal
            # A moment's patience, since a probe by `running` holds the lock too.
            if not _within(1, lambda: _try_lock(lock.fileno(), fcntl.LOCK_EX)):
                raise UserError(f"{self.name} is already running in {self.directory}")
            os.truncate(self._lock, 0)
            if not is_free(self.port):
                raise UserError(f"port {self.port}, which {self.name} in {self.directory} uses, is taken")
            self._log_start = self.log.stat().st_size if self.log.exists() else 0
            self._launch(lock.fileno())

    def wait_until_ready(self) -> None:
        child = self._child
        assert child, "launch() comes first"
        if not _within(_START_SECONDS, lambda: not child.alive or self._is_ready()) or not child.alive:
            raise self._failure("did not start")

    def stop(self) -> None:
        """Shuts down cleanly what this object started."""
        self._end(self.stop_signal)

    def kill(self) -> None:
        """Ends it as a crash would: the next start has to recover."""
        self._end(self.kill_signal)

    def detach(self) -> None:
        """Leaves the server running after this process, until `stop_detached`."""
        if self._child:
            self._lock.write_text(str(self._child.pid))
            self._child.detach()
            self._child = None

    def stop_detached(self) -> bool:
        """Stops a server that any process detached here, and tells whether there was one."""
        pid = self._detached_pid()
        if pid is None:
            return False
        for each in (self.stop_signal, self.kill_signal):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, each)
            if _within(_STOP_SECONDS, lambda: self._detached_pid() != pid):
                return True
        raise UserError(f"{self.name} (pid {pid}) does not stop; see {self.log}")

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _spawn(self, command: Command, **popen: Any) -> None:
        self._child = Child(command, self.log, fatal=self.kill_signal, **popen)

    def _end(self, how: signal.Signals) -> None:
        if self._child:
            self._child.end(how, _STOP_SECONDS)
            self._child = None

    def _failure(self, what: str) -> UserError:
        return UserError(f"local {self.name} {what}: {explain(self.log, self._log_start)}")

    def _detached_pid(self) -> int | None:
        text = self._lock.read_text() if self.running else ""
        return int(text) if text.isdecimal() else None

    def _identity(self) -> dict[str, Any]:
        path = self.directory / "server.json"
        if not path.exists():
            make_private_folder(self.directory)
            write_private(path, json.dumps(self._new_identity()))
        try:
            return dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise UserError(f"{path} is damaged; delete {self.directory} to start afresh") from error


def free_port() -> int:
    """Below the range that outgoing connections draw on, so none takes it while its server restarts."""
    while not is_free(port := 15000 + secrets.randbelow(17000)):
        pass
    return port


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise UserError(f"cannot listen on {HOST}: {error.strerror}") from error
            return False
    return True


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _within(seconds: float, condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.03)
    return True
