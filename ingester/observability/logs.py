"""Logs go to stderr: plain on a terminal, JSON lines anywhere else.

Our own messages name no secret and quote no event. What others wrote may, so it is left out here.
"""

import json
import logging
import os
import re
import sys
import threading
import traceback
from datetime import UTC, datetime

from confluent_kafka import KafkaError

from ingester.observability.errors import UserError

log = logging.getLogger(__name__)

_PLACEHOLDER = re.compile(r"%(\(\w+\))?[-+ #\d.]*[a-zA-Z]")
_REPR = re.compile(r"(?<=\w)\(.*|<\w.*")  # asyncio spells out a failed callback's arguments


def configure_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainFormatter() if sys.stderr.isatty() else _JsonFormatter())
    handler.addFilter(lambda record: not _is_of_a_cancelled_connect(record))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("ingester").setLevel(level.upper())
    logging.captureWarnings(True)
    threading.excepthook = lambda failed: log.error("A thread has crashed", exc_info=failed.exc_value)
    sys.unraisablehook = lambda failed: log.warning("An exception was ignored", exc_info=failed.exc_value)


def _is_of_a_cancelled_connect(record: logging.LogRecord) -> bool:
    """asyncpg then closes its socket, and reports that to a future which nobody awaits."""
    error = record.exc_info[1] if record.name == "asyncio" and record.exc_info else None
    return type(error) is ConnectionError and not error.__traceback__ and "connection_lost" in str(error)


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record),
        }
        if record.exc_info and record.exc_info[1]:
            line["exception"] = _traceback(record.exc_info[1], set())
        return json.dumps(line)


class _PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = f"{self.formatTime(record, '%H:%M:%S')} {record.levelname:<7} {_message(record)}"
        if record.exc_info and record.exc_info[1]:
            text += "\n" + _traceback(record.exc_info[1], set())
        return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def _message(record: logging.LogRecord) -> str:
    """Of a library's message, the fixed words: the values that it puts among them may be anything."""
    if record.name.partition(".")[0] in ("ingester", "py"):
        return record.getMessage()
    if not isinstance(record.msg, str):
        return type(record.msg).__name__
    return _REPR.sub("...", _PLACEHOLDER.sub("...", record.msg.partition("\n")[0]))


def _traceback(error: BaseException, seen: set[int]) -> str:
    """Where it was raised, its type and its causes; not its text, which may quote an event or a password."""
    seen.add(id(error))
    text = "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__
    if detail := _safe_detail(error):
        text += f": {detail}"
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    for each in (cause, *(error.exceptions if isinstance(error, BaseExceptionGroup) else ())):
        if each is not None and id(each) not in seen:
            text += f"\ncaused by:\n{_traceback(each, seen)}"
    return text


def _safe_detail(error: BaseException) -> str | None:
    if isinstance(error, UserError | ImportError | NameError):  # the last two name only code
        return str(error)
    if error.args and isinstance(error.args[0], KafkaError):
        return error.args[0].name()
    if type(error).__module__ == "builtins" and isinstance(error, OSError) and isinstance(error.errno, int):
        return os.strerror(error.errno)
    state = getattr(error, "sqlstate", None)
    return state and f"SQLSTATE {state}"
