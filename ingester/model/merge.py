"""Folds a batch into one change for each run, job and dataset.

Every field is a minimum, a maximum or a union, and Postgres merges a change into its row in the same way.
Events are visited from the latest to the earliest: the first sight of a thing settles its maxima and the
last its minima.
"""

from collections.abc import Iterable
from operator import attrgetter

from msgspec import Struct, field

from ingester.model.events import ASSERTIONS, METRICS, RANKS, Arrival, Dataset, Event, Facet, Job, Normal

Winners = dict[str, str]  # facet name → the stamp of the latest event that carried it, then the facet's id

NOBODY = "0" * 32  # in a key, in place of a job, dataset or test
_EDGES = frozenset({"columnLineage", "lineage"})
_NOTED = _EDGES | {"schema", "symlinks", "lifecycleStateChange"}  # every distinct content is remembered
_QUALITY = frozenset({ASSERTIONS, METRICS})
_DROPS, _KEEPS = 1, 2


class Seen(Struct, gc=False):
    last_seen: str
    first_seen: str = ""


class Named(Seen, kw_only=True):
    namespace: str
    name: str
    facets: Winners = field(default_factory=dict)
    parent: list[str] | None = (
        None  # of a job: a stamp, then the parent's namespace and name if they are known
    )


class Use(Seen):
    """A run's reading or writing of a dataset."""

    lifecycle: int = 0  # _DROPS and _KEEPS
    facets: Winners = field(default_factory=dict)


class Note(Seen, kw_only=True):
    """When one content was sent, and a facet that has it."""

    facet: Facet


class Finding(Struct, gc=False):
    """The latest result of one test on a dataset, or its latest metrics."""

    event: Event
    result: Normal | None


class Run(Struct, gc=False):
    last_event_at: str
    job_id: str
    first_stamp: str = ""
    job_conflict: bool = False
    types: int = 0  # one bit for each rank seen
    started_at: str | None = None
    ended_at: str | None = None
    event_count: int = 0
    facets: Winners = field(default_factory=dict)
    parent: Facet | None = None


class Changes:
    def __init__(self, arrivals: Iterable[Arrival]) -> None:
        self.arrivals: dict[str, Arrival] = {}  # the first copy of each event
        self.facets: dict[str, Facet] = {}
        self.runs: dict[str, Run] = {}
        self.jobs: dict[str, Named] = {}
        self.datasets: dict[str, Named] = {}
        self.edges: dict[tuple[str, bool, str], Seen] = {}  # job, is output, dataset
        self.uses: dict[tuple[str, bool, str, str], Use] = {}  # run, is output, dataset, job
        self.versions: set[tuple[str, bool, str, str, str]] = set()  # the same, and a version
        self.declared: dict[tuple[str, bool, str, str], str] = {}  # job event, and as in `uses` → its time
        self.notes: dict[tuple[str, str, str], Note] = {}  # dataset, job, content
        self.findings: dict[tuple[str, str], Finding] = {}  # dataset, test

        for arrival in arrivals:
            self.arrivals.setdefault(arrival.event.id, arrival)
        events = [arrival.event for arrival in self.arrivals.values()]
        for event in sorted(events, key=attrgetter("stamp"), reverse=True):
            self._add(event)

    def _add(self, event: Event) -> None:
        for facet in event.facets:
            self.facets[facet.id] = facet
        if event.dataset:
            self._add_dataset(event, event.dataset, NOBODY)
        if not (job := event.job):
            return
        parent = event.run_facets.get("parent") or event.run_facets.get("parentRun")
        named = _see(self.jobs, job, event)
        if named.parent is None and (says := parent or job.facets.get("parent")):
            names = [says.normal["namespace"], says.normal["name"]] if says.normal else []
            named.parent = [event.stamp, *names]
        if "lineage" in job.facets:
            self._note(event, NOBODY, job.id, job.facets["lineage"])
        if event.run_id:
            self._add_run(event, event.run_id, job, parent)
        for dataset in reversed(event.outputs):  # within an event, the last listed wins
            self._add_use(event, job, dataset, True)
        for dataset in reversed(event.inputs):
            self._add_use(event, job, dataset, False)

    def _add_run(self, event: Event, run_id: str, job: Job, parent: Facet | None) -> None:
        run = self.runs.get(run_id)
        if run is None:
            run = self.runs[run_id] = Run(event.time, job.id)
        elif run.job_id != job.id:
            run.job_id, run.job_conflict = job.id, True
        rank = RANKS[event.type or "OTHER"]
        run.first_stamp = event.stamp
        run.types |= 1 << rank
        run.event_count += 1
        if event.type == "START":
            run.started_at = event.time
        elif rank >= RANKS["COMPLETE"] and run.ended_at is None:
            run.ended_at = event.time
        if parent and (run.parent is None or (run.parent.name, parent.name) == ("parentRun", "parent")):
            run.parent = parent
        _offer(run.facets, event.run_facets, event)

    def _add_use(self, event: Event, job: Job, dataset: Dataset, is_output: bool) -> None:
        self._add_dataset(event, dataset, job.id if is_output else NOBODY)
        edge = self.edges.get(key := (job.id, is_output, dataset.id))
        if edge is None:
            edge = self.edges[key] = Seen(event.time)
        edge.first_seen = event.time
        if not event.run_id:
            self.declared[event.id, is_output, dataset.id, job.id] = event.time
            return
        use = self.uses.get(use_key := (event.run_id, is_output, dataset.id, job.id))
        if use is None:
            use = self.uses[use_key] = Use(event.time)
        use.first_seen = event.time
        _offer(use.facets, dataset.use_facets, event)
        if (version := dataset.facets.get("version")) and version.normal:
            self.versions.add((*use_key, version.normal["version"]))
        if (change := dataset.facets.get("lifecycleStateChange")) and change.normal:
            use.lifecycle |= _DROPS if change.normal["detail"]["change"] == "DROP" else _KEEPS

    def _add_dataset(self, event: Event, dataset: Dataset, writer_id: str) -> None:
        _see(self.datasets, dataset, event)
        for name, facet in dataset.use_facets.items():
            if name in _QUALITY:
                self._find(event, dataset.id, facet)
        for name, facet in dataset.facets.items():
            if name in _NOTED:
                self._note(event, dataset.id, writer_id if name in _EDGES else NOBODY, facet)
            elif name in _QUALITY:
                self._find(event, dataset.id, facet)

    def _note(self, event: Event, dataset_id: str, job_id: str, facet: Facet) -> None:
        if facet.normal:
            note = self.notes.get(key := (dataset_id, job_id, facet.normal["content"]))
            if note is None:
                note = self.notes[key] = Note(event.time, facet=facet)
            note.first_seen = event.time

    def _find(self, event: Event, dataset_id: str, facet: Facet) -> None:
        if facet.name == METRICS:
            self.findings.setdefault((dataset_id, NOBODY), Finding(event, facet.normal))
            return
        for test_id, result in (facet.normal or {}).items():
            found = self.findings.setdefault((dataset_id, test_id), Finding(event, result))
            if found.event is event and found.result and found.result["success"] and not result["success"]:
                found.result = result


def _see(known: dict[str, Named], thing: Job | Dataset, event: Event) -> Named:
    named = known.get(thing.id)
    if named is None:
        named = known[thing.id] = Named(event.time, namespace=thing.namespace, name=thing.name)
    named.first_seen = event.time
    _offer(named.facets, thing.facets, event)
    return named


def _offer(winners: Winners, facets: dict[str, Facet], event: Event) -> None:
    for name in facets:
        if name not in winners:
            winners[name] = event.stamp + facets[name].id
