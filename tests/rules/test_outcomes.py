import pytest

from ingester.rules.outcomes import last_attempt
from tests.rules.build import run


@pytest.mark.parametrize(
    ("types", "repeats_start", "outcome", "cleared_at"),
    [
        ("START FAIL COMPLETE", False, "FAIL", None),
        ("START FAIL START", False, "START", 1),
        ("START ABORT START COMPLETE", False, "COMPLETE", 1),
        ("START FAIL START COMPLETE", True, "FAIL", None),
        ("COMPLETE START", False, "COMPLETE", None),
    ],
)
def test_the_last_attempt_decides(types, repeats_start, outcome, cleared_at):
    judged = last_attempt(run(b"1"), reversed(list(enumerate(types.split()))), repeats_start)
    assert (judged.outcome, judged.cleared_at) == (outcome, cleared_at)


def test_a_start_at_the_very_time_of_the_failure_begins_no_attempt():
    assert last_attempt(run(b"1"), [(5, "FAIL"), (5, "START")], False).outcome == "FAIL"


def test_a_run_with_no_event_that_counts_has_no_outcome():
    assert last_attempt(run(b"1"), [], False) is None
