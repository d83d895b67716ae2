"""How a run says that its tasks ended, or that it did itself, as `store.runs` keeps it.

It begins with the event's sort key, so the later of two reports is the greater. Then each task takes nine
bytes: the start of its job's id, and its outcome.
"""

from collections.abc import Iterable, Mapping

from ingester.model.events import SKIPPED, Event

_OUTCOMES = "COMPLETE", "FAIL", SKIPPED
_ID, _TIME, _KEY = 8, 8, 25
_SIGN = 2**63


def encode(event: Event, outcomes: Mapping[str, str]) -> bytes:
    """Takes the outcome of each job, by its id."""
    key = (event.at + _SIGN).to_bytes(_TIME) + bytes.fromhex("0" + event.sort_key[-33:])
    return key + b"".join(
        bytes.fromhex(job)[:_ID] + bytes([_OUTCOMES.index(outcome)])
        for job, outcome in sorted(outcomes.items())
    )


def decode(stored: bytes, jobs: Iterable[bytes]) -> tuple[int, dict[bytes, str]]:
    """Its time, and the outcomes of those of these jobs that it names."""
    known = {stored[at : at + _ID]: _OUTCOMES[stored[at + _ID]] for at in range(_KEY, len(stored), _ID + 1)}
    return int.from_bytes(stored[:_TIME]) - _SIGN, {
        job: known[job[:_ID]] for job in jobs if job[:_ID] in known
    }
