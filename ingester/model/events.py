"""What a message becomes. Ids are hex text and times are sortable UTC text (see `ids` and `times`)."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from msgspec import Raw, Struct

Json = Any
Kind = Literal["run", "job", "dataset"]
Place = Literal["run", "job", "dataset", "input", "output"]
Headers = list[tuple[str, bytes | None]]
Normal = dict[str, Json]  # the typed values of a facet
FacetSpan = tuple[str, int, int]  # a facet's name, and the offset and length of its body
Normaliser = Callable[[dict[str, Json], set[str]], Normal]
Normalisers = Mapping[tuple[Place, str], Normaliser]

ASSERTIONS, METRICS, TESTS = "dataQualityAssertions", "dataQualityMetrics", "test"
RANKS = {"OTHER": 0, "START": 1, "RUNNING": 2, "COMPLETE": 3, "ABORT": 4, "FAIL": 5}
SKIPPED = "SKIPPED"  # an outcome that no event has for its type
UNMAPPED = -1  # the map index of a run that is no instance of a mapped task


class Message(Struct, gc=False):
    """A Kafka record as it was consumed."""

    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    headers: Headers | None = None
    timestamp: float | None = None

    @property
    def bytes_beside_value(self) -> int:
        headers = self.headers or ()
        return len(self.key or b"") + sum(len(name) + len(value or b"") + 10 for name, value in headers)


class Counts(NamedTuple):
    """What a facet lists, each of which takes a row."""

    datasets: int = 0
    fields: int = 0
    edges: int = 0
    sources: int = 0  # distinct datasets that the edges come from


class Facet(Struct, gc=False, frozen=True):
    """One body under one name. Every event that repeats it shares this object."""

    id: str  # empty unless it is a job's or a dataset's
    place: Place
    name: str
    key: bytes  # the name as JSON, and a colon
    body: bytes
    normal: dict[str, Json] | None  # its typed values; None if it is custom, deleted or of the wrong shape
    deleted: bool
    warnings: tuple[str, ...]
    depth: int  # 0 if it is too shallow to matter
    counts: Counts | None = None


class Facets(dict[str, Facet]):
    """One owner's facets by name. Events that repeat them all share this object, so never change it."""

    __slots__ = ("json", "spans")
    json: Raw  # their bodies as one object, ready to embed in a stream record
    spans: list[FacetSpan]  # from the start of their object; none for a job's or a dataset's own facets

    def spans_from(self, start: int) -> list[FacetSpan]:
        """Where their bodies lie in a payload that holds their object at `start`."""
        return [(name, start + offset, length) for name, offset, length in self.spans]


NO_FACETS = Facets()
NO_FACETS.json, NO_FACETS.spans = Raw(b"{}"), []


class Job(Struct, gc=False):
    id: str
    namespace: str
    name: str
    facets: Facets


class Dataset(Struct, gc=False):
    id: str
    namespace: str
    name: str
    facets: Facets
    use_facets: Facets  # its `inputFacets` or `outputFacets`
    use_start: int = 0  # where the object of those begins in the event's payload, if there are any

    @property
    def use_spans(self) -> list[FacetSpan]:
        return self.use_facets.spans_from(self.use_start)


class Event(Struct, gc=False, kw_only=True):
    id: str
    kind: Kind
    type: str | None
    time: str
    at: int  # the time, in microseconds since 2000-01-01 UTC
    sort_key: str  # time, rank and id: the later of two events has the greater one
    producer: str | None
    run_id: str | None
    run_facets: Facets
    run_start: int  # where the object of those begins in the payload, if there are any
    job: Job | None
    inputs: list[Dataset]
    outputs: list[Dataset]
    dataset: Dataset | None
    warnings: list[str]
    payload: bytes  # canonical JSON, which `id` is the hash of
    rows: int = 1  # about how many it writes, if all in it is new
    source: bytes = b""  # as sent, less any wrapping; not masked
    element: int | None = None  # its place, if the message held an array

    @property
    def facets(self) -> list[Facet]:
        """All of them, in the payload's order."""
        maps = [facets for each in self.inputs for facets in (each.facets, each.use_facets)]
        maps += [each.facets for each in (self.job, self.dataset) if each]
        maps += [facets for each in self.outputs for facets in (each.facets, each.use_facets)]
        return [facet for facets in (*maps, self.run_facets) for facet in facets.values()]


class Rejected(Struct):
    """A message, or one element of it, that cannot be stored."""

    reason: str
    detail: str
    source: bytes
    element: int | None = None


class Ignored(Struct):
    """An event of a job that the settings leave out."""

    source: bytes = b""
    element: int | None = None


class Arrival(Struct, gc=False):
    event: Event
    message: Message
    received_at: str | None = None  # of one that was stored before


class Rejection(Exception):
    """Raised while parsing an event. `detail` names a JSON path, never a value."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason = reason
        self.detail = detail
