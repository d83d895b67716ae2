"""Child processes that cannot outlive this one, however it ends, unless they are detached."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ingester.local.files import open_private

Command = Sequence[str | Path]

# The watcher reads a pipe that only we hold open, so it sees the end of it even after `kill -9`.
# The child writes its own pid there before it runs, which leaves no moment when it is unwatched.
_WATCH = 'read -r pid || exit; read -r _; kill -s "$0" -- "-$pid"'
_ANNOUNCE_AND_RUN = 'echo $$; exec "$@" >&2'


class Child:
    """A command in a session of its own, so Ctrl-C reaches only us. Its output is added to `log`."""

    def __init__(
        self, command: Command, log: Path, *, fatal: signal.Signals = signal.SIGKILL, **popen: Any
    ) -> None:
        self._fatal = fatal
        self._watcher = subprocess.Popen(
            ["/bin/sh", "-c", _WATCH, fatal.name.removeprefix("SIG")],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            with open_private(log, "ab") as output:
                self._process = subprocess.Popen(
                    ["/bin/sh", "-c", _ANNOUNCE_AND_RUN, "sh", *command],
                    stdout=self._watcher.stdin,
                    stderr=output,
                    start_new_session=True,
                    **{"stdin": subprocess.DEVNULL, **popen},
                )
        except BaseException:
            self._watcher.communicate()
            raise
        self.pid = self._process.pid

    @property
    def alive(self) -> bool:
        if self._process.poll() is not None:
            self.detach()  # its pid is free for another process now
        return self._process.returncode is None

    def wait(self, timeout: float | None = None) -> int:
        status = self._process.wait(timeout)
        self.detach()
        return status

    def end(self, how: signal.Signals | None = None, patience: float = 30) -> None:
        """Sends `how`, then harder signals for as long as the process stays."""
        for each in (how, self._fatal, signal.SIGKILL):
            if each is not None and self.alive:
                with contextlib.suppress(ProcessLookupError, PermissionError):  # it has just ended
                    os.killpg(self.pid, each)
                    os.killpg(self.pid, signal.SIGCONT)  # a frozen process would never see the first
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self.wait(patience)

    def detach(self) -> None:
        """Lets the process go on after this one has ended."""
        if self._watcher.returncode is None:
            self._watcher.kill()
            self._watcher.communicate()


def run(command: Command, log: Path, **popen: Any) -> bool:
    """Runs a command to its end, and tells whether it succeeded."""
    child = Child(command, log, **popen)
    try:
        return child.wait() == 0
    finally:
        child.end()
