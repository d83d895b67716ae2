"""The state of each run."""

from msgspec import Struct, field

from ingester.model.events import RANKS, Event, Facet, Job
from ingester.model.merge.named import Winners, offer, parent_facet


class Run(Struct, gc=False):
    last_event_at: str
    job_id: str
    first_stamp: str = ""
    job_conflict: bool = False
    types: int = 0  # one bit for each rank seen
    started_at: str | None = None
    ended_at: str | None = None
    event_count: int = 0
    is_spark: bool = False
    facets: Winners = field(default_factory=dict)
    parent: Facet | None = None
    nominal_time: Facet | None = None
    has_datasets: bool = False


def add_run(runs: dict[str, Run], run_id: str, job: Job, event: Event) -> None:
    run = runs.get(run_id)
    if run is None:
        run = runs[run_id] = Run(event.time, job.id)
    elif run.job_id != job.id:
        run.job_id, run.job_conflict = job.id, True
    rank = RANKS[event.type or "OTHER"]
    run.first_stamp = event.stamp
    run.types |= 1 << rank
    run.event_count += 1
    run.is_spark = run.is_spark or _is_spark(event, job)
    if event.type == "START":
        run.started_at = event.time
    elif rank >= RANKS["COMPLETE"] and run.ended_at is None:
        run.ended_at = event.time
    parent = parent_facet(event)
    if parent and (run.parent is None or (run.parent.name, parent.name) == ("parentRun", "parent")):
        run.parent = parent
    run.nominal_time = run.nominal_time or event.run_facets.get("nominalTime")
    run.has_datasets = run.has_datasets or bool(event.inputs or event.outputs)
    offer(run.facets, event.run_facets, event)


def _is_spark(event: Event, job: Job) -> bool:
    """Releases older than the `jobType` facet are known by their producer."""
    kind = job.facets.get("jobType")
    if kind and kind.normal and kind.normal["integration"]:
        return bool(kind.normal["integration"].upper() == "SPARK")
    return "/integration/spark" in (event.producer or "")
