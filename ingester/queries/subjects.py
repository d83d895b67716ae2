"""From what a person typed to one dataset, job or run, with its details."""

from contextlib import suppress
from datetime import datetime
from uuid import UUID

from ingester.observability.errors import UserError
from ingester.queries.datasets import DatasetDetails, dataset_details
from ingester.queries.graph import Node
from ingester.queries.jobs import JobDetails, is_last_part, job_details, jobs_named
from ingester.queries.pool import Snapshot
from ingester.queries.resolve import Unresolved, resolve
from ingester.queries.runs import RunDetails, run_details

Details = DatasetDetails | JobDetails | RunDetails


class Ambiguous(UserError):
    """Each candidate is `dataset` or `job`, and a name."""

    def __init__(self, text: str, candidates: list[tuple[str, Node]]) -> None:
        super().__init__(f"'{text}' could be any of these; give more of the name, --namespace or --kind")
        self.candidates = candidates


async def find(
    snapshot: Snapshot,
    text: str,
    namespace: str | None,
    kind: str | None,
    most: int,
    *,
    failed: bool = False,
    as_of: datetime | None = None,
) -> Details:
    """The closest match wins. A dbt model's job ends as its table does, so a dataset wins a tie."""
    run_id = None
    with suppress(ValueError):
        run_id = UUID(text)
    if run_id and not kind and (run := await run_details(snapshot, run_id, 10 * most)):
        return run
    datasets = [] if kind == "job" else await _datasets(snapshot, text, namespace)
    jobs = [] if kind == "dataset" else await jobs_named(snapshot, text, namespace)
    candidates = [("dataset", each) for each in datasets] + [("job", each) for each in jobs]
    if datasets and jobs:
        is_job = _closeness(jobs[0], text) > _closeness(datasets[0], text)
        candidates = [each for each in candidates if (each[0] == "job") == is_job]
    if len(candidates) > 1:
        raise Ambiguous(text, candidates)
    for what, node in candidates:
        if what == "job" and (
            job := await job_details(snapshot, node.namespace, node.name, most, 5 * most, failed=failed)
        ):
            return job
        if what == "dataset" and (dataset := await dataset_details(snapshot, node, most, as_of)):
            return dataset
    if run_id:
        raise UserError(f"no run has the id {run_id}; it may have been pruned")
    raise UserError(f"no {kind or 'dataset or job'} matches '{text}'; try `ingester search`")


async def _datasets(snapshot: Snapshot, text: str, namespace: str | None) -> list[Node]:
    try:
        return [(await resolve(snapshot, text, namespace))._replace(field=None)]
    except Unresolved as error:
        return [each for each in error.candidates if each.field is None]


def _closeness(node: Node, text: str) -> int:
    return (node.name == text) + is_last_part(node.name, text)
