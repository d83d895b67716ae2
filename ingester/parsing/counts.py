"""Counts what an event would become in Postgres, so that one too large is refused before any work on it."""

from collections.abc import Collection
from math import inf

from ingester.model.events import ASSERTIONS, METRICS, TESTS, Counts, Event, Json, Rejection
from ingester.producers import CONSUMER_FACETS
from ingester.settings.parsing import ParsingSettings


class CountLimits:
    def __init__(self, settings: ParsingSettings) -> None:
        self._datasets = settings.max_event_datasets or inf
        self._fields = settings.max_event_fields or inf
        self._edges = settings.max_event_edges or inf

    def check(self, datasets: int, fields: int = 0, edges: int = 0, sources: int = 0) -> None:
        if datasets > self._datasets or sources > self._datasets:
            raise Rejection("too_large", f"$ holds more than {self._datasets} datasets")
        if fields > self._fields:
            raise Rejection("too_large", f"$ holds more than {self._fields} fields")
        if edges > self._edges:
            raise Rejection("too_large", f"$ holds more than {self._edges} column edges")

    def check_sources(self, at_most: int, event: Event) -> None:
        """Many outputs often have the same sources, so their facets' counts cannot be added up."""
        if at_most > self._datasets:
            read = [
                each.normal for each in event.facets if each.normal and each.counts and each.counts.sources
            ]
            ids = {source for normal in read for _, _, source, *_ in normal.get("columns", ())}
            ids |= {name for normal in read for name, _ in normal.get("consumers", ())}
            ids |= {source for normal in read for _, source in normal.get("stated", ()) if source}
            self.check(len(ids))


def count_facet(name: str, body: Json) -> Counts | None:
    """None for a facet that has no rows of its own. Whatever has the wrong shape counts for nothing."""
    if name == "schema":
        return Counts(fields=_nested_fields(body))
    if name == "columnLineage":
        targets = _members(body, "fields")
        sources = [source for each in targets for source in _members(each, "inputFields")]
        sources += _members(body, "dataset")
        return Counts(edges=_edges(sources), sources=_distinct(sources))
    if name == "lineage":
        entries = _members(body, "entries")
        targets = [each for entry in (body, *entries) for each in (entry, *_members(entry, "fields"))]
        sources = [source for each in targets for source in _members(each, "inputs")]
        return Counts(datasets=len(entries), edges=_edges(sources), sources=_distinct(sources))
    if name == "symlinks":
        return Counts(datasets=len(_members(body, "identifiers")))
    if name in (ASSERTIONS, METRICS):
        return Counts(fields=len(_members(body, "assertions")) + len(_members(body, "columnMetrics")))
    if name == TESTS:
        return Counts(fields=len(_members(body, "tests")))
    if name in CONSUMER_FACETS and type(body) is dict:  # many datasets often have the same, as with sources
        consumers = dict(CONSUMER_FACETS[name].consumers(body) or ())
        return Counts(edges=len(consumers), sources=len(consumers))
    return None


def _nested_fields(body: Json) -> int:
    count, level = 0, [body]
    while level := [field for each in level for field in _members(each, "fields")]:
        count += len(level)
    return count


def _edges(sources: list[Json]) -> int:
    return sum([len(_members(each, "transformations")) or 1 for each in sources])


def _distinct(sources: list[Json]) -> int:
    names = [(each.get("namespace"), each.get("name")) for each in sources if type(each) is dict]
    return len({each for each in names if type(each[0]) is type(each[1]) is str})


def _members(holder: Json, key: str) -> Collection[Json]:
    value = holder.get(key) if type(holder) is dict else None
    return value if type(value) is list else value.values() if type(value) is dict else ()
