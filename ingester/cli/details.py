"""What `ingester show` prints of a dataset, a job and a run."""

from ingester.cli import wording
from ingester.cli.changes import made_by, types
from ingester.cli.terminal import counted
from ingester.cli.wording import Part, bold, dim, heading, line, outcome, took, when
from ingester.model.messages import gist
from ingester.queries.datasets import DatasetDetails, Spelling, TestResult
from ingester.queries.jobs import JobDetails
from ingester.queries.run_tests import RunTest
from ingester.queries.runs import Run, RunDetails, Use
from ingester.queries.subjects import Details

_REASONS = {
    "canonical": "the canonical name",
    "spelling": "another spelling",
    "partition": "a partition or glob",
    "symlink": "joined by a symlink",
}


def print_details(found: Details) -> None:
    if isinstance(found, DatasetDetails):
        _print_dataset(found)
    elif isinstance(found, JobDetails):
        _print_job(found)
    else:
        _print_run(found)


def _facts(**facts: object) -> None:
    for label, value in facts.items():
        if value:
            line(1, f"{label.replace('_', ' ').capitalize():12}", str(value))


def _print_dataset(dataset: DatasetDetails) -> None:
    line(0, "Dataset", bold(dataset.name), dim(dataset.namespace))
    _facts(
        about=" ".join((dataset.description or "").split()),
        owners=", ".join(dataset.owners),
        last_written=_written(dataset),
        next_due=dataset.expected_by and f"{when(dataset.expected_by)} UTC",
        dropped=dataset.dropped_at and f"{when(dataset.dropped_at)} UTC",
        version=dataset.version,
        rows=_rows(dataset),
        set_by_site=dataset.set_by_site,
    )
    if any(each.evidence != ["canonical"] for each in dataset.spellings):
        heading("Names")
        for each in dataset.spellings:
            line(1, each.name, dim(each.namespace), _why(each))
        _more(dataset.spelling_count - len(dataset.spellings), "name")
    heading("Columns", None if dataset.fields else dim("none were reported"))
    width = min(40, max((len(each.field) for each in dataset.fields), default=0))
    for field in dataset.fields:
        line(
            1,
            field.field.ljust(width),
            field.type,
            field.description and dim(" ".join(field.description.split())),
        )
    if dataset.writes:
        heading("Writes")
    for write in dataset.writes:
        rows = None if write.row_count is None else counted(write.row_count, "row")
        time = when(write.ended_at or write.last_event_at or write.began_at)
        line(1, time, outcome(write.outcome), write.job_name, rows, dim(f"run {write.run_id}"))
    _goes_on(dataset.has_more_writes)
    if dataset.schema_changes:
        heading("Schema changes")
    for change in dataset.schema_changes:
        line(
            1,
            when(change.changed_at),
            f"{change.change:8}",
            change.field,
            types(change),
            dim(made_by(change)),
        )
    _goes_on(dataset.has_more_schema_changes)
    if dataset.tests:
        heading("Tests")
    for test in dataset.tests:
        about = ", ".join(filter(None, [test.field, test.job_name if test.is_unnamed else None]))
        line(1, when(test.event_time), *_test(test, about))
    _goes_on(dataset.has_more_tests)


def _written(dataset: DatasetDetails) -> str:
    if dataset.last_written_at:
        by = f" by {dataset.last_write_job_name}" if dataset.last_write_job_name else ""
        return f"{when(dataset.last_written_at)} UTC{by}"
    return "by no run that succeeded" if dataset.has_writer else "no job is known to write it"


def _rows(dataset: DatasetDetails) -> str | None:
    """A write that appends counts only its own."""
    if dataset.row_count is None or dataset.row_count_at is None:
        return None
    rows, time = counted(dataset.row_count, "row"), f"{when(dataset.row_count_at)} UTC"
    if dataset.row_count_of == "dataset":
        return f"{rows} in all, counted at {time}"
    return f"last write: {rows}" if dataset.row_count_of == "last_write" else f"the write at {time}: {rows}"


def _test(test: TestResult | RunTest, about: str) -> list[Part]:
    numbers = {} if test.success else {"found": test.actual, "expected": test.expected}
    told = ", ".join(f"{label} {value}" for label, value in numbers.items() if value is not None)
    warns = not test.success and (test.severity or "").lower() == "warn"
    return [
        "passed  " if test.success else bold("WARNED  " if warns else "FAILED  "),
        test.test,
        dim(about),
        told,
    ]


def _why(spelling: Spelling) -> str:
    return ", ".join(_REASONS.get(each, f"by rule {spelling.rule}") for each in spelling.evidence)


def _print_job(job: JobDetails) -> None:
    line(0, "Job", bold(job.name), dim(job.namespace))
    usual = f"{took(job.usual_seconds)}, the median of {counted(job.timed_runs, 'successful run')}"
    _facts(
        about=" ".join((job.description or "").split()),
        kind=" ".join(filter(None, [job.integration, job.job_type])),
        part_of=job.parent_name,
        owners=", ".join(job.owners),
        usually=job.timed_runs and usual,
        set_by_site=job.set_by_site,
    )
    heading("Recent runs", dim("times are UTC" if job.runs else "none"))
    told = None
    for run in job.runs:
        time = when(run.began_at)
        line(
            1, time, outcome(run.outcome), f"{took(run.seconds):>8}", dim(f"run {run.run_id}"), *_remarks(run)
        )
        if run.error_message not in (None, told):
            wording.message(2, told := run.error_message)
    _goes_on(job.has_more_runs)
    _print_runs("Jobs under it", job.children, job.child_count, "job")
    if job.order:
        heading("Order")
    for first, then in (each.ends for each in job.order):
        line(1, f"{first} -> {then}")
    _more(job.order_count - len(job.order), "pair")
    _print_uses(job.datasets, "Reads", "Writes")
    _more(job.dataset_count - len(job.datasets), "dataset")


def _print_runs(title: str, runs: list[Run], count: int, noun: str) -> None:
    if runs:
        heading(title)
    for run in runs:
        line(1, outcome(run.outcome), run.job_name, dim(f"run {run.run_id}"), *_remarks(run))
        if run.error_message:
            line(2, dim("|"), gist(run.error_message))
    _more(count - len(runs), noun)


def _print_run(details: RunDetails) -> None:
    run = details.run
    line(0, "Run", bold(run.run_id))
    _facts(
        job=f"{run.job_name}  {run.job_namespace}",
        outcome=", ".join([run.outcome, *_remarks(run)]),
        started=run.started_at and f"{when(run.started_at)} UTC",
        ended=run.ended_at and f"{when(run.ended_at)} UTC",
        took=took(run.seconds),
        retried_by=run.retried_by_run_id,
    )
    wording.message(1, run.error_message)
    if details.tests:
        heading("Tests")
    for test in details.tests:
        line(1, *_test(test, ".".join(filter(None, [test.name, test.field]))))
    _more(details.test_count - len(details.tests), "test")
    title = "What failed below it" if run.failed_descendants else "Skipped because of"
    _print_runs(title, details.causes, details.cause_count, "failure")
    _print_runs("Jobs that share this run", details.parts, details.part_count, "job")
    shown = [each for each in details.tree if each.run_id == run.run_id or not _is_quiet(each, details.tree)]
    if details.tree_size > 1:
        heading("Tree")
        for each in shown:
            name: Part = bold(f"{each.job_name} (this run)") if each.run_id == run.run_id else each.job_name
            line(1 + min(each.depth, 20), outcome(each.outcome), name, took(each.seconds), dim(each.run_id))
            if each.error_message not in (None, run.error_message) and not each.failed_descendants:
                wording.message(2 + min(each.depth, 20), each.error_message)
        if quiet := len(details.tree) - len(shown):
            line(1, dim(f"and {counted(quiet, 'statement')} with no dataset and no failure; see --json"))
        _more(details.tree_size - len(details.tree), "run")
    _print_uses(details.datasets, "Read", "Wrote, or tried to")
    _more(details.dataset_count - len(details.datasets), "dataset")


def _is_quiet(run: Run, tree: list[Run]) -> bool:
    is_statement = run.job_type in ("SQL", "SQL_JOB", "RDD_JOB")
    return is_statement and not (
        run.has_datasets or run.has_failed or any(e.parent_run_id == run.run_id for e in tree)
    )


def _remarks(run: Run) -> list[str]:
    has_failed = run.state in ("FAIL", "ABORT")
    remarks = {
        "retried": run.retried_by_run_id,
        f"after an attempt that ended in {run.state}": run.outcome != run.state and has_failed,
        "as another run reports": run.outcome != run.state and not has_failed and bool(run.parent_run_id),
        f"{counted(run.failed_descendants, 'run')} below it failed": run.failed_descendants,
        f"last heard from {when(run.last_event_at)}": run.is_open and run.last_event_at > run.first_event_at,
    }
    return [remark for remark, applies in remarks.items() if applies]


def _print_uses(uses: list[Use], read: str, written: str) -> None:
    for direction, title in (("input", read), ("output", written)):
        if side := [each for each in uses if each.direction == direction]:
            heading(title)
            for each in side:
                line(1, each.name, dim(each.namespace))


def _more(count: int, noun: str) -> None:
    if count > 0:
        line(1, dim(f"and {counted(count, f'more {noun}')}; see --limit"))


def _goes_on(has_more: bool) -> None:
    if has_more:
        line(1, dim("and more; see --limit"))
