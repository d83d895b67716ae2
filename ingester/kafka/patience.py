"""How long a fetch may wait at the broker.

Kafka 3.6 and 3.7 cancel a read from tiered storage once `fetch.wait.max.ms` has passed, and answer with no
records: https://issues.apache.org/jira/browse/KAFKA-15776. A long wait has its price, though: while a fetch
waits, its connection serves no partition that was assigned since. So it is used only where a short one fails.
"""

from collections.abc import Iterable

from ingester.kafka.assignments import Assignment

QUICK_MS, PATIENT_MS = 100, 10_000
LOOK_EVERY = 0.5  # seconds spent in waiting for records, which a paused worker does not

_STUCK = 2  # looks for which a partition has not moved
_STUCK_AT_END = 120  # where the broker had no more for us: an open transaction is the likelier cause
_NO_BETTER = 30  # a long wait did not help; the other client may know other brokers


class Patience:
    def __init__(self) -> None:
        self.wait_ms = QUICK_MS
        self._looks: dict[tuple[Assignment, int], int] = {}

    def look(self, behind: Iterable[Assignment]) -> None:
        """Takes the assignments whose logs go on past their offsets."""
        self._looks = {(each, each.offset): self._looks.get((each, each.offset), -1) + 1 for each in behind}
        if self.wait_ms == PATIENT_MS:
            if not self._looks or max(self._looks.values()) >= _NO_BETTER:
                self.reset()
        elif any(
            looks >= (_STUCK_AT_END if each.met_end_at == offset else _STUCK)
            for (each, offset), looks in self._looks.items()
        ):
            self.wait_ms, self._looks = PATIENT_MS, {}

    def reset(self) -> None:
        self.wait_ms, self._looks = QUICK_MS, {}
