"""Takes what is queued, and coalesces it into the work of one pass."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from asyncpg import Record

from ingester.model.shared import History, Shared, decode, encode
from ingester.projector.session import Session, sql
from ingester.rules.basics import ALWAYS, NEVER, Id, Time
from ingester.rules.failures import Failure

RUNS_A_PASS = 8000
_BESIDE_BATCHES = 2000  # of a backlog, since the next batches must wait for it
_FEW_RUNS = 500
Subject = Literal["change", "copy", "name", "job", "run", "dataset", "node", "episodes"]
_Wanted = tuple[Id, bool, str, str]  # event, is of a job, name, id
_Judged = tuple[Id, Id, Id | None]  # version, target, source set
_KEY_WIDTHS = 1, 1, 3, 1, 3  # of the rows in each field of `Shared`


class Changes(dict[str, dict[tuple[Any, ...], Any]]):
    """The shared rows of several batches, by kind and key."""

    def __init__(self) -> None:
        super().__init__((name, {}) for name in Shared._fields)

    def add(self, batch: Shared) -> None:
        for (name, known), width in zip(self.items(), _KEY_WIDTHS, strict=True):
            for row in getattr(batch, name):
                earlier = known.get(key := row[:width])
                known[key] = earlier.merged(row) if earlier else row

    def of(self, id: Id) -> bytes:
        """The rows whose key begins with an id, as the queue would hold them."""
        return encode([[row for key, row in known.items() if key[0] == id] for known in self.values()])


class Since(dict[Id, Time]):
    """For each subject, the time before which nothing about it has changed."""

    def __init__(self, *known: Mapping[Id, Time]) -> None:
        super().__init__(*known)
        self._until: dict[Id, Time] = {}

    def add(self, id: Id, since: Time, until: Time = NEVER) -> None:
        """`until` is given if runs have only been removed, and is the last of their events."""
        if until != NEVER and (id not in self or id in self._until):
            self._until[id] = max(until, self._until.get(id, until))
        elif self._until:
            self._until.pop(id, None)
        if since <= self.get(id, NEVER):
            self[id] = since

    def until(self, id: Id) -> Time:
        return self._until.get(id, NEVER)


@dataclass
class Work:
    queued_at: Time  # of the oldest change to a job or name, for the history that this queues in turn
    repairs: bool = False  # no stored row is trusted
    sweeps: bool = False
    oldest_at: Time = NEVER  # the same among all changes, for the runs that wait for their SQL
    revisits: bool = False  # it has more than what workers have just stored
    parsing_seconds: float = 0.0  # that it has waited for new SQL to be read
    runs: set[Id] = field(default_factory=set)  # whose facts have changed
    rechecked: set[Id] = field(default_factory=set)  # whose facts may not have
    jobs: set[Id] = field(default_factory=set)
    names: set[Id] = field(default_factory=set)
    datasets: Since = field(default_factory=Since)
    shared: Changes = field(default_factory=Changes)
    new_jobs: set[Id] = field(default_factory=set)  # whose rows name facets that have not been copied
    new_datasets: set[Id] = field(default_factory=set)
    rederived: Changes = field(default_factory=Changes)  # the part that was queued during a rebuild

    # What the stages find.
    wanted_facets: dict[Id, list[_Wanted]] = field(default_factory=dict)  # by job or dataset
    wanted_contents: dict[Id, History] = field(default_factory=dict)
    uncopied: set[Id] = field(default_factory=set)  # jobs, datasets and history, of which all is wanted
    typed: dict[Id, Time] = field(default_factory=dict)  # jobs that were sent a type, and their latest's time
    renamed: set[Id] = field(default_factory=set)  # datasets with another node, and the nodes that they left
    edges: Since = field(default_factory=Since)  # nodes whose writers have changed,
    writers: dict[Id, set[Id] | None] = field(default_factory=dict)  # and which; None for all
    judged: dict[Id, list[_Judged]] = field(default_factory=dict)  # their outputs
    unsure: set[tuple[Id, Id]] = field(default_factory=set)  # outputs that are new or have other intervals
    nodes: Since = field(default_factory=Since)  # whose writes or schemas may have changed
    signs: Since = field(default_factory=Since)  # nodes that were only read or named
    without_schema: set[Id] = field(default_factory=set)  # nodes whose schema was deleted
    reshaped: set[Id] = field(default_factory=set)  # nodes with other fields or versions
    traced: set[Id] = field(default_factory=set)  # nodes whose SQL gives other column edges
    unended: set[Id] = field(default_factory=set)  # runs that may not have ended
    testing: set[Id] = field(default_factory=set)  # runs that report tests of datasets
    trees: set[Id] = field(default_factory=set)  # runs and all above them, with or without a row
    successes: Since = field(default_factory=Since)  # canonical jobs with a run that has or had ended well
    passes: Since = field(default_factory=Since)  # nodes that have passed a test,
    passed_tests: dict[Id, set[int]] = field(default_factory=dict)  # and which
    failures: Since = field(default_factory=Since)  # whose recovery or missed writes may have changed
    failing_jobs: set[Id] = field(default_factory=set)  # canonical jobs whose failures have changed
    missed: set[Id] = field(default_factory=set)  # nodes that some failure should or should not have written
    reflagged: set[Id] = field(default_factory=set)  # nodes that became or ceased to be views or temporary
    # By node and source set, the outputs that became or ceased to be current.
    rewired: dict[tuple[Id, Id], set[tuple[Id, Id]]] = field(default_factory=dict)
    left_sets: set[Id] = field(default_factory=set)  # that may no longer be used
    # By subject, the successes that end or ended its changed failures; NEVER for those that stand.
    episodes: dict[Id, set[Time]] = field(default_factory=dict)
    # The roots and branches of the changed failures that are no cause.
    echoing: set[tuple[Id, Id]] = field(default_factory=set)
    # Nodes with another state, and their last write as it was and as it is.
    restated: dict[Id, tuple[Time, Time]] = field(default_factory=dict)
    rewritten: set[Id] = field(default_factory=set)  # nodes with other writes,
    recounted: Since = field(default_factory=Since)  # and those of which some have a row count
    refielded: Since = field(default_factory=Since)  # nodes with other changes of fields, or readers of those
    recolumned: Since = field(default_factory=Since)  # nodes with other carried columns, or other dead ends
    column_sets: Since = field(default_factory=Since)  # that an output has gained or lost
    tested: Since = field(default_factory=Since)  # nodes with other results of tests

    def note_failures(self, failures: Iterable[Failure]) -> None:
        for each in failures:
            until = NEVER if each.succeeded_at is None else each.succeeded_at
            self.episodes.setdefault(each.subject_id, set()).add(until)
            self.failing_jobs.add(each.job_node)
            if not each.is_cause:
                self.echoing.add((each.root_id, each.branch_id))

    def touch(self, node: Id, since: Time, writer: Id | None, until: Time = NEVER) -> None:
        """A canonical job's runs into a node have changed; with no job, any may have."""
        self.edges.add(node, since, until)
        self.nodes.add(node, since)
        writers = self.writers.setdefault(node, set())
        if writer is None:
            self.writers[node] = None
        elif writers is not None:
            writers.add(writer)

    def rewire(self, node: Id, source_set: Id | None, version: Id, target: Id) -> None:
        if source_set:
            self.rewired.setdefault((node, source_set), set()).add((version, target))

    def start_afresh(self, subject: Subject, id: Id, changes: bytes | None = None) -> None:
        """For one that a stage could not handle, so that what changed then is not known."""
        match subject:
            case "change" if changes:
                self.shared.add(decode(changes))
                self.uncopied.add(id)
            case "copy":
                self.uncopied.add(id)
            case "name":
                self.names.add(id)
            case "job":
                self.jobs.add(id)
                self.failing_jobs.add(id)
            case "run":
                self.runs.add(id)
            case "dataset":
                self.datasets.add(id, ALWAYS)
            case "node":
                self.touch(id, ALWAYS, None)
                self.reshaped.add(id)
                self.reflagged.add(id)
            case "episodes":
                self.episodes[id] = {ALWAYS}


async def take(session: Session) -> list[Work]:
    """What batches have queued, then any backlog. As one, an old change would be followed up to today."""
    fetch = session.connection.fetch
    batches = await fetch(sql("queue.take"), True, RUNS_A_PASS)
    backlog = await fetch(sql("queue.take"), False, _BESIDE_BATCHES if batches else RUNS_A_PASS)
    due = await fetch(sql("queue.take_deferred"), _BESIDE_BATCHES)
    return [_coalesced(session, *each) for each in ((batches, due), (backlog, [])) if any(each)]


async def take_few_runs(session: Session, work: Work) -> None:
    """Earlier stages queue the history of what they rename. A short one is not worth another pass."""
    for (ids,) in await session.connection.fetch(sql("queue.take_few_runs"), work.queued_at, _FEW_RUNS):
        work.runs.update(ids)
        work.revisits = True


def _coalesced(session: Session, rows: list[Record], due: list[Record]) -> Work:
    named = [row["queued_at"] for row in rows if row["job_ids"] or row["name_ids"] or row["changes"]]
    work = Work(min([*named, *(row["due_at"] for row in due)], default=session.now))
    work.oldest_at = min([session.now, work.queued_at, *(row["queued_at"] for row in rows)])
    work.revisits = bool(due) or any(row["urgency"] != "batch" for row in rows)
    for row in rows:
        work.repairs |= row["urgency"] == "repair"
        work.sweeps |= row["urgency"] == "sweep"
        (work.rechecked if row["urgency"] == "repair" else work.runs).update(row["run_ids"])
        work.jobs.update(row["job_ids"])
        work.names.update(row["name_ids"])
        for id in row["dataset_ids"]:
            work.datasets.add(id, ALWAYS)
        if row["changes"]:
            work.new_jobs.update(row["job_ids"])
            work.new_datasets.update(row["name_ids"])
            work.shared.add(batch := decode(row["changes"]))
            if row["in_rebuild"]:
                work.rederived.add(batch)
    for id, subject, due_at in due:
        if subject == "dataset":
            work.datasets.add(id, due_at)
        else:
            work.start_afresh(subject, id)
    return work
