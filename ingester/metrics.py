"""What `/metrics` serves. Names and labels are public, and no label holds users' text."""

from prometheus_client import Counter, Gauge, Histogram

OUTCOMES = ("stored", "duplicate", "redelivered", "dead_letter", "ignored", "tombstone")
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600)

EVENTS = Counter("ingester_events", "Consumed events, by what became of them.", ["outcome"])
DEAD_LETTERS = Counter("ingester_dead_letters", "Dead letters, by reason.", ["reason"])
WARNINGS = Counter("ingester_warnings", "Warnings on stored events, by code.", ["code"])
RETRIES = Counter("ingester_retries", "Failed attempts that will be made again.", ["dependency"])
REBALANCES = Counter("ingester_rebalances", "Changes to this worker's partitions.", ["change"])
EXPIRED = Counter("ingester_expired_offsets", "Offsets that Kafka deleted before they were read.")
PAUSED = Counter("ingester_paused_seconds", "Time for which backpressure stopped reading.")
BYTES_IN_FLIGHT = Gauge("ingester_in_flight_bytes", "Bytes read from Kafka and not yet acknowledged.")
STAGE_SECONDS = Histogram(
    "ingester_stage_seconds", "Time that an agent took over a batch.", ["stage"], buckets=_SECONDS
)

for _outcome in OUTCOMES:  # so that the first one counts as an increase
    EVENTS.labels(_outcome)
