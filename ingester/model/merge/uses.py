"""What each run did with each dataset. The projector derives job versions, and so edges, from this."""

import re
from collections.abc import Container

from msgspec import Struct

from ingester.model.events import RANKS, Dataset, Event, Facet, Job, Normal
from ingester.model.flags import (
    ALTER,
    CREATE,
    DROP,
    EXPLICIT,
    LISTED,
    OVERWRITE,
    PART,
    RENAME,
    RENAMED_AWAY,
    STATED,
)
from ingester.model.ids import digest, name_id
from ingester.model.merge import readings
from ingester.model.merge.history import FacetHistory
from ingester.model.merge.named import NIL, producer_of
from ingester.model.merge.quoting import last_part

_CHANGES = {"DROP": DROP, "CREATE": CREATE, "OVERWRITE": OVERWRITE, "RENAME": RENAME}
_PARTITION = re.compile(r"/[^/=]+=[^/]*/*$")
_STATISTICS = "outputStatistics"


class Use(Struct, gc=False):
    declared_by: Event | None  # if it has no run to speak for
    first_seen: str | None = None  # among the inputs or outputs
    last_seen: str | None = None
    flags: int = 0
    source_facets: tuple[str, ...] = ()  # rows of the facet history that name its sources
    facets: dict[str, str] | None = None  # as `store.run_datasets` has them
    statistics: Normal | None = None
    # Of a run's output. In each, the greater wins.
    schema: tuple[bool, str, int, str] | None = None  # has types, time, rank, row of the facet history
    version: str | None = None  # time, rank, version


class Uses:
    def __init__(self, history: FacetHistory) -> None:
        self._history = history
        # By run, is output, dataset and job. An event with no run stands in for one.
        self.by_run: dict[tuple[str, bool, str, str], Use] = {}
        self.versions: set[tuple[str, bool, str, str, str]] = set()  # the same, and a dataset version
        self.by_job: dict[tuple[str, bool, str], list[int]] = {}  # job, is output, dataset: first, last
        self._readings: dict[object, Facet] = {}
        self._inputs: tuple[Event, readings.Inputs] | None = None

    def add(self, event: Event) -> None:
        if event.dataset:
            self._add_jobless(event, event.dataset)
        if not (job := event.job):
            return
        if (stated := job.facets.get("lineage")) and (stated := self._read(event, job, stated)).normal:
            sent = self._history.add(event, NIL, job.id, stated)
            self._use(event, job.id, True, NIL).flags |= EXPLICIT
            for target in {target for target, _ in stated.normal["stated"]}:
                _add_source_facet(self._use(event, job.id, True, target), sent).flags |= STATED
        partly_written = _partly_written(job)
        if partly_written and not event.outputs:
            self._use(event, job.id, True, NIL).flags |= PART
        end = len(event.payload)
        for dataset in reversed(event.outputs):  # within an event, the last listed wins
            use = self._add_listed(event, job, dataset, True)
            if "subset" in dataset.use_facets or (
                partly_written and _is_among(event, dataset, partly_written)
            ):
                use.flags |= PART
            if dataset.facets:
                self._add_change(event, job.id, dataset, use)
                self._add_sources(event, job.id, dataset, use)
                self._add_written(event, dataset, use)
                if _STATISTICS in dataset.facets and event.run_id:
                    end = _offer_misplaced(use, dataset.facets[_STATISTICS], event, end)
        for dataset in reversed(event.inputs):
            self._add_listed(event, job, dataset, False)
            if ";" in dataset.name:
                self._add_members(event, job, dataset)
            if (schema := self._schema(dataset)) and (event.outputs or not _is_a_peek(event, schema)):
                self._history.add_schema(event, dataset.id, schema, is_read=True)
            if "columnLineage" in dataset.facets or "lineage" in dataset.facets:
                self._add_sources(event, NIL, dataset, self._use(event, NIL, True, dataset.id))

    def add_consumers(self, event: Event, job: Job, dataset: Dataset, facet: Facet) -> list[Dataset]:
        """The job declares their edges, as with a job event. Its run does not write them."""
        feeds, consumers = readings.read_consumers(facet, job.namespace)
        for each in consumers:
            use = self._use(event, job.id, True, each.id, declares=True)
            _add_source_facet(use, self._history.add(event, dataset.id, job.id, feeds))
        return consumers

    def _add_members(self, event: Event, job: Job, listing: Dataset) -> None:
        for name in producer_of(event).listed_in(listing.namespace, listing.name):
            self._history.add(event, listing.id, NIL, readings.naming(listing.namespace, name))
            self._use(event, job.id, False, name_id(listing.namespace, name))

    def _inputs_of(self, event: Event) -> readings.Inputs:
        if not self._inputs or self._inputs[0] is not event:
            self._inputs = (
                event,
                readings.Inputs({each.id: (each.namespace, each.name) for each in event.inputs}),
            )
        return self._inputs[1]

    def _read(self, event: Event, owner: Job | Dataset, facet: Facet) -> Facet:
        inputs = self._inputs_of(event)
        if readings.is_plain(facet, inputs.ids):
            return facet
        if (key := (facet.id, owner.id, inputs.ids)) not in self._readings:
            self._readings[key] = readings.read_sources(facet, owner.namespace, owner.name, inputs)
        return self._readings[key]

    def _column_lineage(self, event: Event, dataset: Dataset) -> Facet | None:
        """One that stops at a CTE counts as not sent, so that the SQL gives all the columns."""
        if not (sent := dataset.facets.get("columnLineage")):
            return None
        if not _has_columns(facet := self._read(event, dataset, sent)):
            return None
        is_broken = producer_of(event).qualifies_tables and readings.names_a_cte(
            facet, self._inputs_of(event).ids
        )
        return None if is_broken else facet

    def _schema(self, dataset: Dataset) -> Facet | None:
        """An empty one says nothing."""
        facet = dataset.facets.get("schema")
        if not (facet and facet.normal and facet.normal["fields"]):
            return None
        if "quoted" not in facet.normal:
            return facet
        if (key := (facet.id, dataset.namespace)) not in self._readings:
            self._readings[key] = readings.read_schema(facet, dataset.namespace)
        return self._readings[key]

    def _use(
        self, event: Event, job_id: str, is_output: bool, dataset_id: str, declares: bool = False
    ) -> Use:
        run_id = event.id if declares else event.run_id or event.id
        if job_id == NIL:  # each dataset speaks for itself
            run_id = digest(f"{event.id}{dataset_id}".encode())
        use = self.by_run.get(key := (run_id, is_output, dataset_id, job_id))
        if use is None:
            use = self.by_run[key] = Use(None if run_id == event.run_id else event)
        return use

    def _add_listed(self, event: Event, job: Job, dataset: Dataset, is_output: bool) -> Use:
        edge = self.by_job.get(key := (job.id, is_output, dataset.id))
        if edge is None:
            edge = self.by_job[key] = [event.at, event.at]
        edge[0] = event.at
        use = self._use(event, job.id, is_output, dataset.id)
        use.flags |= LISTED
        if event.run_id:
            use.first_seen, use.last_seen = event.time, use.last_seen or event.time
            if dataset.use_facets:
                _offer(use, dataset, event, _STATISTICS if is_output else "inputStatistics")
            if (version := dataset.facets.get("version")) and version.normal:
                self.versions.add((event.run_id, is_output, dataset.id, job.id, version.normal["version"]))
        return use

    def _add_written(self, event: Event, dataset: Dataset, use: Use) -> None:
        rank = RANKS[event.type or "OTHER"]
        if (schema := self._schema(dataset)) and schema.normal:
            id = self._history.add_schema(event, dataset.id, schema, is_read=False)
            sent = any(type for _, type, _ in schema.normal["fields"]), event.time, rank, id
            use.schema = max(sent, use.schema or sent)
        if (version := dataset.facets.get("version")) and version.normal:
            use.version = max(f"{event.time}{rank}{version.normal['version']}", use.version or "")

    def _add_jobless(self, event: Event, dataset: Dataset) -> None:
        if schema := self._schema(dataset):
            self._history.add_schema(event, dataset.id, schema, is_read=False)
        if dataset.facets.keys() & {"lifecycleStateChange", "columnLineage", "lineage"}:
            use = self._use(event, NIL, True, dataset.id)
            self._add_change(event, NIL, dataset, use)
            self._add_sources(event, NIL, dataset, use)

    def _add_change(self, event: Event, job_id: str, dataset: Dataset, use: Use) -> None:
        if not (facet := dataset.facets.get("lifecycleStateChange")) or not facet.normal:
            return
        detail = facet.normal["detail"]
        use.flags |= (change := _CHANGES.get(detail["change"], ALTER))
        if _is_partition(dataset) or (
            change == OVERWRITE and event.job and producer_of(event).rewrites_rows(event.job.name)
        ):
            use.flags |= PART
        elif change == DROP and job_id != NIL:
            meant = producer_of(event).dropped_name(dataset.name)
            if meant != dataset.name:
                self._history.add(event, dataset.id, NIL, readings.naming(dataset.namespace, meant))
                self._use(event, job_id, True, name_id(dataset.namespace, meant)).flags |= DROP
        if detail["change"] == "RENAME" and "name" in detail:
            _add_source_facet(use, self._history.add(event, dataset.id, NIL, facet))
            old_id = name_id(detail["namespace"], detail["name"])
            self._use(event, job_id, True, old_id).flags |= RENAMED_AWAY

    def _add_sources(self, event: Event, job_id: str, dataset: Dataset, use: Use) -> None:
        if columns := self._column_lineage(event, dataset):
            _add_source_facet(use, self._history.add(event, dataset.id, job_id, columns))
        if stated := dataset.facets.get("lineage"):
            if stated.normal:
                stated = self._read(event, dataset, stated)
                _add_source_facet(use, self._history.add(event, dataset.id, job_id, stated)).flags |= STATED
            elif stated.deleted and job_id == NIL:  # it ends what was stated before
                use.flags |= STATED


def _offer(use: Use, dataset: Dataset, event: Event, statistics: str) -> None:
    """Each facet counts unless a later event has had one of its name."""
    latest = use.facets = use.facets or {}
    for name, start, length in dataset.use_spans:
        if name not in latest:
            latest[name] = f"{event.sort_key} {start} {length}"
            if name == statistics:
                use.statistics = dataset.use_facets[name].normal


def _offer_misplaced(use: Use, facet: Facet, event: Event, end: int) -> int:
    """Takes statistics that are among a dataset's own facets, before `end` in the payload. Returns where
    those of the outputs before it end, so that a wide event is searched once."""
    latest = use.facets = use.facets or {}
    if facet.deleted or _STATISTICS in latest:
        return end
    start = event.payload.rindex(facet.body, 0, end)
    latest[_STATISTICS], use.statistics = f"{event.sort_key} {start} {len(facet.body)}", facet.normal
    return start + len(facet.body)


def _is_a_peek(event: Event, schema: Facet) -> bool:
    fields = schema.normal["fields"] if schema.normal else []
    return len(fields) == 1 and producer_of(event).is_a_peek(*fields[0][:2])


def _is_partition(dataset: Dataset) -> bool:
    if "$" in dataset.name and dataset.namespace == "bigquery":
        return True
    return "=" in dataset.name and bool(_PARTITION.search(dataset.name[-1024:]))


def _partly_written(job: Job) -> Container[str] | None:
    sql = job.facets.get("sql")
    return sql.normal.get("partly_written") if sql and sql.normal else None


def _is_among(event: Event, output: Dataset, tables: Container[str]) -> bool:
    """An only output is, though it may be named by a path that is unlike its table."""
    return len(event.outputs) == 1 or last_part(output.name) in tables


def _add_source_facet(use: Use, sent: str) -> Use:
    if sent not in use.source_facets:
        use.source_facets += (sent,)
    return use


def _has_columns(facet: Facet) -> bool:
    return bool(facet.normal and facet.normal["columns"])
