"""Outlines statements in a process of low priority, which the system ends if one takes too long.

It starts with the first statement, and ends when its input does or has long been silent.
"""

import atexit
import logging
import os
import select
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, NamedTuple

import msgspec

from ingester.rules.sql import outline

MOST_CHARACTERS = 500_000
MOST_SECONDS = 5.0  # of CPU, so that load changes no answer
_IDLE_SECONDS = 30
_UNREAD = outline.encode(outline.UNREAD)


class Parsed(NamedTuple):
    outline: bytes
    problem: str | None = None


class Parser:
    """It blocks, so call it in a thread."""

    def __init__(self, seconds: float = MOST_SECONDS) -> None:
        self._seconds = seconds
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()
        atexit.register(self.close)

    def parse(self, text: str, dialects: list[str]) -> Parsed:
        if len(text) > MOST_CHARACTERS:
            return Parsed(_UNREAD, "too long")
        with self._turn:
            for _ in range(2):  # it may have just ended for want of work
                process = self._process = self._process or self._start()
                assert process.stdin and process.stdout
                with suppress(BrokenPipeError):
                    _write(process.stdin, msgspec.json.encode([text, dialects]))
                if answer := process.stdout.readline():
                    return Parsed(bytes.fromhex(answer.decode()))
                status = process.wait()
                self.close()
                if status == -signal.SIGPROF:
                    return Parsed(_UNREAD, "too slow")
            return Parsed(_UNREAD, "fatal to the parser")

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()

    def _start(self) -> subprocess.Popen[bytes]:
        command, pipe = [sys.executable, "-P", __file__, str(self._seconds)], subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        if not (process.stdout and process.stdout.readline()):
            with process:
                raise RuntimeError("the process that parses SQL did not start")
        return process


def _write(stream: IO[bytes], line: bytes) -> None:
    stream.write(line + b"\n")
    stream.flush()


def _serve(seconds: float) -> None:
    from ingester.rules.sql.parsing import outline_of  # no other process pays for sqlglot

    os.nice(10)
    logging.disable()  # its warnings quote the statement
    sys.setrecursionlimit(5000)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    _write(sys.stdout.buffer, b"")
    while select.select([sys.stdin], [], [], _IDLE_SECONDS)[0] and (line := sys.stdin.buffer.readline()):
        signal.setitimer(signal.ITIMER_PROF, seconds)
        _write(sys.stdout.buffer, outline.encode(outline_of(*msgspec.json.decode(line))).hex().encode())


if __name__ == "__main__":
    _serve(float(sys.argv[1]))
