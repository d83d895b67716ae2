"""What `/healthz` and `/readyz` say. Both answer from the event loop, so a stuck one gives no answer."""

import time
from collections.abc import Sequence

from ingester.kafka.source import Source
from ingester.observability import outage


def needs_restart(sources: Sequence[Source], stuck_timeout: float) -> list[str]:
    problems = []
    for source in sources:
        silence = time.monotonic() - source.polled_at
        if source.died:
            problems.append(f"the thread that reads for group {source.group} has ended")
        elif silence > stuck_timeout and outage.is_up("kafka"):  # an outage can hold up the client
            problems.append(
                f"the thread that reads for group {source.group} has been stuck for {silence:.0f} s"
            )
    return problems


def missing(sources: Sequence[Source], *, draining: bool) -> list[str]:
    problems = outage.problems()
    if draining:
        problems.append("worker: stopping")
    elif not sources:
        problems.append("worker: starting")
    return problems + [f"kafka: not yet in group {each.group}" for each in sources if not each.joined]
