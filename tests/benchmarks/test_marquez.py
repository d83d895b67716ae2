"""The comparison with Marquez must notice what matters, and excuse only what the docs list."""

from collections import Counter
from pathlib import Path

from benchmarks.marquez.compare import differences
from benchmarks.marquez.differences import EXPLAINED, explanation

PAGE = Path(__file__).parents[2] / "docs/reference/marquez.md"


def test_each_explanation_is_a_row_of_the_page():
    assert [row for row in EXPLAINED if f"\n| {row} |" not in PAGE.read_text()] == []


def test_a_missing_key_or_another_type_is_never_excused_by_a_difference_in_value():
    theirs = {
        "createdAt": "2025-01-01T00:00:00Z",
        "updatedAt": "2025-01-01T00:00:00Z",
        "sourceName": "a",
        "tags": [],
    }
    ours = {"createdAt": "2025-01-01T00:00:00.000Z", "updatedAt": 1, "sourceName": "b"}
    found = {each.where: explanation(each.where) for each in differences("/dataset", theirs, ours, Counter())}
    assert found == {
        "/dataset.updatedAt has another type": None,
        "/dataset.tags only theirs": None,
        "/dataset.sourceName": "Sources",
    }
