"""What the gateway adds to `/metrics`. Names and labels are public, and no label holds users' text."""

from prometheus_client import Counter, Gauge, Histogram

from ingester.http.gateway.refusal import STATUSES

REQUESTS = Counter("ingester_gateway_requests", "Answered requests, by route and status.", ["route", "code"])
EVENTS = Counter("ingester_gateway_events", "Events in checked bodies, by outcome.", ["outcome"])
SECONDS = Histogram(
    "ingester_gateway_request_seconds",
    "Time from a request's headers to its answer.",
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 30),
)
IN_FLIGHT = Gauge("ingester_gateway_in_flight_requests", "Requests being read, checked or published.")
BUFFERED = Gauge("ingester_gateway_buffered_bytes", "Bytes of large bodies that count against the buffer.")
TOKENS = Gauge("ingester_gateway_tokens", "Tokens in force.")
TOKENS_STALE = Gauge("ingester_gateway_tokens_stale", "1 while the tokens file is broken or missing.")

for _route in ("single", "batch"):  # so that the first one counts as an increase
    for _code in {200, *STATUSES.values()}:
        REQUESTS.labels(_route, _code)
for _outcome in ("published", "invalid", "forbidden", "too_large", "unavailable"):
    EVENTS.labels(_outcome)
