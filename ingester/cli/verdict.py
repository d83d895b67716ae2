"""Whether an empty list is an all-clear, in words and as an exit status."""

from ingester.cli.terminal import counted, err
from ingester.queries.ingestion import Ingestion

_BROKEN, _UNKNOWN = 1, 3  # the latter as in monitoring plugins


def print_doubts(state: Ingestion) -> None:
    for each in state.faults:
        err.print(f"warning: {each.message}", soft_wrap=True)
    if letters := state.recent_dead_letters:
        lost = f"{counted(letters, 'message')} of the last day could not be stored or forwarded"
        err.print(f"warning: {lost}; see `ingester dlq list`.", soft_wrap=True)


def exit_status(is_broken: bool, state: Ingestion) -> int:
    return _BROKEN if is_broken else _UNKNOWN if state.faults else 0
