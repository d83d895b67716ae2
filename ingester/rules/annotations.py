"""What a site's annotations say of each dataset and job."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import re2

from ingester.model.annotations import Entry
from ingester.rules.basics import Id

_SET_BYTES = 64 * 2**20


class Annotated(NamedTuple):
    """Of a node, or of a job by its canonical name."""

    id: Id
    of_job: bool
    owners: list[str]
    tag_fields: list[str | None]
    tag_keys: list[str]
    tag_values: list[str]
    description_from: int | None  # the position of an entry
    expect_every: str | None
    is_hidden: bool
    is_dashboard: bool


class Annotator:
    """Takes the entries of one kind. A name costs the same however many there are."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self._in_namespace = lru_cache(1024)(_Patterns([each.namespace for each in entries]).matching)
        self._names = _Patterns([each.name for each in entries])
        self._merged = lru_cache(4096)(self._merge)

    def matching(self, namespace: str, name: str) -> frozenset[int]:
        """Their places in `entries`."""
        return (found := self._in_namespace(namespace)) and found & self._names.matching(name)

    def annotated(self, id: Id, matching: frozenset[int]) -> Annotated:
        return Annotated._make((id, *self._merged(matching)[1:]))

    def _merge(self, matching: frozenset[int]) -> Annotated:
        """Owners add up. Of anything else, the last entry to give it wins."""
        entries = [self.entries[place] for place in sorted(matching)]
        whole: list[str | None] = [None]
        tags = {
            (field, key): value
            for each in entries
            for field in each.fields or whole
            for key, value in each.tags or ()
        }
        latest = entries[::-1]
        return Annotated(
            b"",
            entries[0].kind == "job",
            sorted({owner for each in entries for owner in each.owners or ()}),
            [field for field, _ in tags],
            [key for _, key in tags],
            list(tags.values()),
            next((each.position for each in latest if each.description), None),
            next((each.expect_every for each in latest if each.expect_every), None),
            next((each.hidden for each in latest if each.hidden is not None), False),
            next((each.dashboard for each in latest if each.dashboard is not None), False),
        )


class _Patterns:
    """Matches whole names against many patterns at once. None matches any."""

    def __init__(self, patterns: Sequence[str | None]) -> None:
        self._always = frozenset(place for place, each in enumerate(patterns) if each is None)
        places: dict[str, list[int]] = {}
        for place, each in enumerate(patterns):
            if each is not None:
                places.setdefault(each, []).append(place)
        self._places = list(places.values())
        options = re2.Options()
        options.dot_nl, options.log_errors, options.max_mem = True, False, _SET_BYTES
        self._sets = _compiled(list(places), 0, options)

    def matching(self, text: str) -> frozenset[int]:
        found = [first + n for first, patterns in self._sets for n in patterns.Match(text) or ()]
        return self._always.union(*(self._places[n] for n in found))


def _compiled(patterns: list[str], first: int, options: re2.Options) -> list[tuple[int, re2.Set]]:
    """Halved until each set fits RE2's memory, with the place of its first pattern."""
    if not patterns:
        return []
    whole = re2.Set.FullMatchSet(options)
    for each in patterns:
        whole.Add(each)
    try:
        whole.Compile()
    except re2.error:
        if not (middle := len(patterns) // 2):
            raise
        return _compiled(patterns[:middle], first, options) + _compiled(
            patterns[middle:], first + middle, options
        )
    return [(first, whole)]
