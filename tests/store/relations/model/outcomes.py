"""How each run ended, as a whole and for each job that shares it."""

from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from tests.store.relations.model import readings
from tests.store.relations.model.history import RANKS, grouped, latest, latest_by_name

FAILED = ("ABORT", "FAIL")
ENDED = ("COMPLETE", "SKIPPED", *FAILED)
_STATES = {"success": "COMPLETE", "failed": "FAIL", "skipped": "SKIPPED"}


@dataclass(frozen=True)
class Judged:
    run: UUID
    job: tuple
    outcome: str
    first_seen: datetime
    last_seen: datetime
    ended_at: datetime | None
    is_stopped: bool = False
    running: tuple = ()  # when a stream that has not completed was

    @property
    def has_failed(self):
        return self.outcome in FAILED and not self.is_stopped

    @property
    def until(self):
        return self.ended_at if self.outcome in ENDED else self.last_seen

    @property
    def succeeded_at(self):
        return self.ended_at if self.outcome == "COMPLETE" else min(self.running, default=None)

    @property
    def status(self):
        return "completed" if self.succeeded_at else "failed" if self.outcome in ENDED else "open"

    @property
    def at(self):
        return max(self.running, default=self.until)


def is_stream(history, job):
    return history.job_type(job).get("processingType") == "STREAMING"


def family(history, run):
    sent = history.runs[run]
    return latest(
        sent, "run_facets", "parent" if "parent" in latest_by_name(sent, "run_facets") else "parentRun"
    )


def other_run(holder, run):
    other = UUID(holder["run"]["runId"]) if holder else None
    return None if other == run else other


def parent_of(history, run):
    return other_run(family(history, run), run)


def children(history, parent):
    """In the order in which they began."""
    if not hasattr(history, "children"):
        in_order = sorted(history.runs, key=lambda run: (history.runs[run][0].time, run))
        history.children = grouped(in_order, lambda run: parent_of(history, run))
    return history.children.get(parent, []) if parent else []


def map_index(history, run):
    sent = [each.run_facets.get("airflow", {}).get("taskInstance", {}) for each in history.runs[run]]
    return max(each.get("map_index", -1) for each in sent)


def parts(history, run):
    """By job, unless it has one, or one job only began what another only ended."""
    by_job = grouped(history.runs[run], lambda event: event.job)
    types = [{event.type for event in own} for own in by_job.values()]
    halves = sorted(
        ("START" in each, bool(each & set(ENDED))) for each in types if each - {"RUNNING", "OTHER", None}
    )
    if len(by_job) == 1 or halves == [(False, True), (True, False)]:
        return {}
    return {job: _by_events(history, run, own) for job, own in by_job.items()}


def judged(history, run, job=None):
    shared, whole = parts(history, run), _by_events(history, run, history.runs[run])
    if not shared:
        own = _as_reported(history, whole)
        if own.outcome == "COMPLETE" and _is_untimed(history, own):
            return replace(own, outcome="FAIL")
        if own.outcome == "COMPLETE" and _wraps_a_failure(history, own):
            return replace(own, outcome="FAIL", is_stopped=True)
        return own
    worst = max(shared.values(), key=lambda each: (RANKS.index(each.outcome), each.has_failed))
    return shared.get(job) or replace(whole, outcome=worst.outcome, is_stopped=worst.is_stopped)


def _is_untimed(history, own):
    facets = [
        each.run_facets.get("sqlmesh_execution") for each in history.runs[own.run] if each.job == own.job
    ]
    return any("durationMs" not in each for each in facets if each)


def _has_one_attempt(history, run):
    return bool({"SPARK", "FLINK"} & set(map(readings.integration, history.runs[run])))


def _wraps_a_failure(history, own):
    def outputs(run):
        uses = (use for event in history.runs[run][::-1] for use in event.uses if use.side == "output")
        return {use.name: use.event.time for use in uses}

    if history.job_type(own.job).get("integration") != "SPARK" or "table_as_select" not in own.job[1]:
        return False
    sent = history.runs[own.run]
    return (
        _has_one_attempt(history, own.run)
        and max((each.type or "OTHER" for each in sent), key=RANKS.index) == "COMPLETE"
        and any(
            name in outputs(own.run) and at <= sent[-1].time
            for other in children(history, parent_of(history, own.run))
            if history.runs[other][0].time >= own.first_seen and _has_one_attempt(history, other)
            if any(each.type == "FAIL" for each in history.runs[other])
            for name, at in outputs(other).items()
        )
    )


def _by_events(history, run, events):
    restarts = not _has_one_attempt(history, run)
    attempt = []
    for event in events:
        if event.type == "START" and set(FAILED) & set(attempt) and restarts:
            attempt = []
        attempt.append(event.type or "OTHER")
    ended_at = max((each.time for each in events if each.type in ENDED), default=None)
    found = Judged(
        run, events[0].job, max(attempt, key=RANKS.index), events[0].time, events[-1].time, ended_at
    )
    if not is_stream(history, found.job) or found.outcome == "COMPLETE":
        return found
    running = tuple(min(each.time, found.until) for each in events if each.type in ("RUNNING", "COMPLETE"))
    return replace(found, is_stopped=found.outcome == "ABORT", running=running)


def report_of(history, run):
    """The last event in which it says how its tasks ended."""
    return latest_by_name(history.runs.get(run, []), "run_facets").get("airflowState")


def _as_reported(history, own):
    parent = parent_of(history, own.run)
    if not (report := report_of(history, parent)) or own.first_seen > report.time or own.running:
        return own
    states = report.run_facets["airflowState"]["tasksState"]
    said = {(report.job[0], f"{report.job[1]}.{task}"): _STATES.get(each) for task, each in states.items()}
    if not (outcome := said.get(own.job)):
        return own
    firsts = {each: history.runs[each][0] for each in children(history, parent)}
    same_task = [run for run, first in firsts.items() if first.job == own.job and first.time <= report.time]
    tries = [each for each in same_task if map_index(history, each) == map_index(history, own.run)]
    at = report.time
    if later := tries[tries.index(own.run) + 1 :]:
        outcome, at = "FAIL", firsts[later[0]].time
    elif tries != same_task:
        outcome = "FAIL"
    if (own.outcome, outcome) == ("COMPLETE", "SKIPPED"):
        return replace(own, outcome=outcome)
    if own.outcome in ENDED or own.last_seen > at:
        return own
    return replace(own, outcome=outcome, ended_at=at, last_seen=at)
