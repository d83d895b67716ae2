"""What `/metrics` serves. Names and labels are public, and no label holds users' text."""

import platform
import time
from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, version

from confluent_kafka import libversion
from prometheus_client import Counter, Gauge, Histogram, Info, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

OUTCOMES = ("stored", "duplicate", "redelivered", "forwarded", "dead_letter", "ignored", "tombstone")
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600)
_MESSAGES = (1, 5, 25, 100, 250, 500, 1000, 2000, 5000)
_BYTES = tuple(4**power for power in range(6, 14))

EVENTS = Counter("ingester_events", "Consumed events, by what became of them.", ["outcome"])
DEAD_LETTERS = Counter("ingester_dead_letters", "Dead letters, by reason.", ["reason"])
WARNINGS = Counter("ingester_warnings", "Warnings on stored events, by code.", ["code"])
FUTURE_EVENTS = Counter("ingester_future_events", "Stored events dated over an hour ahead of the clock.")
DEFERRED_EVENTS = Counter(
    "ingester_deferred_events", "Stored events dated over a day ahead, which do not count yet.", ["producer"]
)
RETRIES = Counter("ingester_retries", "Failed attempts that will be made again.", ["dependency"])
REBALANCES = Counter("ingester_rebalances", "Changes to this worker's partitions.", ["change"])
EXPIRED = Counter("ingester_expired_offsets", "Offsets that Kafka deleted before they were read.")
REREADS = Counter("ingester_rereads", "Times that the database or a partition went back.", ["reason"])
OPEN_GAPS = Gauge("ingester_open_gaps", "Gaps that nobody has acknowledged.", ["group"])
SLOW_STATEMENTS = Counter("ingester_slow_statements", "Times that Postgres worked on past a time limit.")
PAUSED = Counter("ingester_paused_seconds", "Time for which backpressure stopped reading.")
BYTES_IN_FLIGHT = Gauge("ingester_in_flight_bytes", "Bytes read from Kafka and not yet acknowledged.")
STALLED = Gauge(
    "ingester_stalled_seconds", "Time since a batch was last finished, while one is in hand.", ["group"]
)
STAGE_SECONDS = Histogram(
    "ingester_stage_seconds", "Time that an agent took over a batch.", ["stage"], buckets=_SECONDS
)
LAG = Gauge(
    "ingester_lag_messages",
    "Offsets from the group's commit to the end, in each partition that this worker owns.",
    ["group", "topic", "partition"],
)
COMMIT_SECONDS = Histogram(
    "ingester_commit_latency_seconds",
    "Time from a message's Kafka timestamp until all that comes of it is durable.",
    ["group"],
    buckets=_SECONDS,
)
BATCH_MESSAGES = Histogram("ingester_batch_messages", "Messages in a batch.", ["group"], buckets=_MESSAGES)
BATCH_BYTES = Histogram("ingester_batch_bytes", "Bytes in a batch.", ["group"], buckets=_BYTES)
CATALOG_LAG = Gauge(
    "ingester_catalog_lag_seconds", "Age of the oldest change that the catalog does not show."
)
CATALOG_BACKLOG = Gauge("ingester_catalog_backlog", "Runs, jobs and datasets that wait for the projector.")
PROJECTION_ERRORS = Gauge("ingester_projection_errors", "Runs, jobs and datasets that a rule cannot handle.")
OPEN_INCIDENTS = Gauge("ingester_open_incidents", "Incidents that are open.", ["kind"])
INCIDENT_STREAM_LAG = Gauge(
    "ingester_incident_stream_lag_seconds", "Age of the oldest opening or closing that is not published."
)
NOTIFICATIONS = Counter("ingester_notifications", "Attempts to notify a target.", ["target", "result"])
NOTIFICATIONS_WAITING = Gauge(
    "ingester_notifications_waiting", "Incidents that a target is due to hear of, and has not.", ["target"]
)
NOTIFICATIONS_HELD = Gauge(
    "ingester_notifications_held_seconds", "Time for which the catalog's delay has kept a notification back."
)
DEPENDENCY_UP = Gauge("ingester_dependency_up", "0 while a dependency is failing, else 1.", ["dependency"])


def _version() -> str:
    try:
        return version("lineage-ingester")
    except PackageNotFoundError:  # run from a checkout that is not installed
        return "unknown"


FORWARD_REQUESTS = Counter(
    "ingester_forward_requests",
    "Requests to a forwarding target, by what came of them.",
    ["target", "result"],
)
FORWARD_HELD = Gauge("ingester_forward_held", "1 while a target refuses every event.", ["target"])
Info("ingester_build", "The versions that are running.").info(
    {
        "version": _version(),
        "python": platform.python_version(),
        "librdkafka": libversion()[0],
    }
)


def start_series(groups: Sequence[str], producers: Sequence[str]) -> None:
    """Prometheus sees no increase in a series that is born at 1, so a worker's start at 0."""
    for outcome in OUTCOMES:
        EVENTS.labels(outcome)
    for producer in producers:
        DEFERRED_EVENTS.labels(producer)
    for change in ("assigned", "revoked"):
        REBALANCES.labels(change)
    for reason in ("database_went_back", "topic_recreated", "truncated"):
        REREADS.labels(reason)
    for group in groups:
        COMMIT_SECONDS.labels(group)
        BATCH_MESSAGES.labels(group)
        BATCH_BYTES.labels(group)


def observe_batch(group: str, timestamps: Sequence[float | None], size: int) -> None:
    """Call it as the batch is acknowledged."""
    if not timestamps:  # it only moves offsets past commit markers
        return
    now, observe = time.time(), COMMIT_SECONDS.labels(group).observe
    for each in timestamps:
        if each and each > 0:  # Kafka's "no timestamp" is negative
            observe(max(now - each, 0.0))  # a producer's clock may be ahead of ours
    BATCH_MESSAGES.labels(group).observe(len(timestamps))
    BATCH_BYTES.labels(group).observe(size)
