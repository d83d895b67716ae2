"""Builds Kafka clients from the settings, with the properties that losing nothing depends on."""

import logging
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from confluent_kafka import KafkaError, KafkaException

from ingester.kafka.msk import iam_properties
from ingester.observability.errors import UserError
from ingester.settings import Settings, label, missing, read_secret

log = logging.getLogger(__name__)

Client = TypeVar("Client")
Properties = dict[str, Any]

CONSUMER_GUARANTEES = {
    "auto.offset.reset": "earliest",
    "isolation.level": "read_committed",
    "enable.auto.offset.store": "false",  # we store an offset once its batch is durable,
    "enable.auto.commit": "true",  # and librdkafka commits what is stored
    "enable.partition.eof": "true",  # tells us of offsets that hold no message, such as commit markers
}
# Means nothing to a consumer, but librdkafka wants `fetch.max.bytes` to be no less, whatever producers get.
ANY_FETCH_SIZE = {"message.max.bytes": 1000}
READ_LITTLE = {**ANY_FETCH_SIZE, "fetch.max.bytes": 1000, "queued.min.messages": 1}
# A broker that has gone silent does not name the next leader or controller, so the others must be asked.
KEEP_UP = {"topic.metadata.refresh.interval.ms": 5_000, "metadata.max.age.ms": 900_000}
IMPATIENT = {**KEEP_UP, "socket.timeout.ms": 10_000}  # for a client that asks only small questions
PRODUCER_GUARANTEES = {"acks": "all", "enable.idempotence": "true"}
_FIXED = (
    CONSUMER_GUARANTEES | PRODUCER_GUARANTEES | {"request.required.acks": "all", "auto.commit.enable": "true"}
)
_NEVER = ("transactional.id", "offset.store.method", "delivery.report.only.error")
_HAVE_SETTINGS = {"group.id": "group", "bootstrap.servers": "brokers", "metadata.broker.list": "brokers"}
_OWN_FILES = tuple(  # librdkafka's properties that end as ours do
    f"sasl.oauthbearer.assertion.{name}" for name in ("file", "private.key.file", "jwt.template.file")
)
_REPEAT_AFTER = 60.0
# A new broker refuses the first request for a producer id, and one that is stopping names no leaders.
_ROUTINE = ("FAIL", "CONFWARN", "GETPID", "METADATAUPDATE")


def create(
    kind: Callable[[Properties], Client],
    settings: Settings,
    *,
    defaults: Properties | None = None,
    fixed: Properties | None = None,
    on_error: Callable[[KafkaError], None] | None = None,
) -> Client:
    """The user's properties override `defaults`, and `fixed` overrides those."""
    if not settings.brokers:
        raise missing("brokers")
    properties = {
        "bootstrap.servers": settings.brokers,
        "client.id": "lineage-ingester",
        "socket.keepalive.enable": True,
        "socket.timeout.ms": 30_000,  # for so long, a broker that has gone silent is still asked
        "reconnect.backoff.max.ms": 2000,
        "enable.metrics.push": False,
        "logger": _LibraryLog(__name__),
        "error_cb": on_error or (lambda error: log.debug("%s", error.str())),
        **(iam_properties(settings.msk_region) if settings.msk_region else {}),
        **(defaults or {}),
        **passed_through(settings),
        **(fixed or {}),
    }
    try:
        return kind(properties)
    except (KafkaException, TypeError, ValueError) as error:
        text = error.args[0].str() if isinstance(error, KafkaException) else str(error)
        problem = re.sub(r'value "[^"]*"', "value", text)
        if "No provider for SASL mechanism GSSAPI" in problem:  # the default, which the wheel lacks
            problem = "set sasl.mechanism to PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER"
        raise UserError(f"INGESTER_KAFKA_* (--kafka): {problem}") from None


def passed_through(settings: Settings) -> dict[str, str]:
    properties = {}
    for name, value in settings.kafka.items():
        setting = f"INGESTER_KAFKA_{name.upper().replace('.', '_')} (--kafka {name})"
        if name.endswith(".file") and name not in _OWN_FILES:
            name, value = name.removesuffix(".file"), read_secret(Path(value), setting)
        bare = name.removeprefix("topic.")  # librdkafka takes either spelling
        if bare in _HAVE_SETTINGS:
            raise UserError(f"{setting}: use {label(_HAVE_SETTINGS[bare])} instead")
        if bare in _NEVER or (bare in _FIXED and _FIXED[bare] != value.lower().replace("-1", "all")):
            raise UserError(f"{setting} is refused, because events could be lost with it")
        if bare not in _FIXED:
            properties[name] = value
    return properties


class _LibraryLog(logging.Logger):
    """librdkafka logs each failed reconnection as an error. Outages are reported once, from `error_cb`."""

    _latest: tuple[object, ...] = ()
    _latest_at = 0.0

    def log(self, level: int, msg: object, *args: object, **_: Any) -> None:
        facility = args[0] if args else ""
        level = logging.DEBUG if facility in _ROUTINE else min(level, logging.WARNING)
        if level > logging.DEBUG:  # some lines come with every attempt to connect
            if args == self._latest and time.monotonic() - self._latest_at < _REPEAT_AFTER:
                return
            self._latest, self._latest_at = args, time.monotonic()
        log.log(level, msg, *args)
