"""`ingester failures`: what failed and was not fixed by a retry, and what is stale for it."""

from datetime import datetime
from typing import Annotated

import typer

from ingester.cli import wording
from ingester.cli.moments import moment_option
from ingester.cli.options import DATABASE, AsJson, with_settings
from ingester.cli.querying import query
from ingester.cli.terminal import counted, err
from ingester.cli.verdict import exit_status, print_doubts
from ingester.cli.wording import bold, dim, heading, line, when
from ingester.queries import failures as queries
from ingester.queries.failures import Failure
from ingester.queries.incidents import failures_before
from ingester.queries.ingestion import Ingestion, ingestion
from ingester.queries.pool import Snapshot
from ingester.settings import Settings


@with_settings(*DATABASE)
def failures(
    settings: Settings,
    since: Annotated[datetime, moment_option("How far back to look.")] = "1d",  # type: ignore[assignment]
    limit: Annotated[
        int,
        typer.Option(min=1, max=10_000, metavar="N", help="At most N causes, and N stale datasets of each."),
    ] = 30,
    as_json: AsJson = False,
    check: Annotated[
        bool,
        typer.Option(
            "--check", help="Exit 1 if a failure stands, and 3 if none does but one could be missing."
        ),
    ] = False,
) -> None:
    """List what failed and was not fixed by a retry, and which datasets are stale for it."""

    async def work(snapshot: Snapshot) -> tuple[list[Failure], datetime | None, int, Ingestion]:
        found = await queries.standing_first(snapshot, since, limit + 1, limit)
        latest = await queries.latest_event_at(snapshot)
        return found, latest, await failures_before(snapshot, since), await ingestion(snapshot)

    found, latest, incidents, state = query(settings, work)
    stands = any(each.succeeded_at is None or each.stale for each in found)
    shown = sorted(found[:limit], key=lambda each: (each.failed_at, each.run_id), reverse=True)
    if as_json:
        wording.print_as_json(shown)
    else:
        print_failures(shown, since)
    if len(found) > limit:
        err.print("There are more; see --limit and --since.")
    if not found and (hint := wording.empty_window("failures", since, latest)):
        err.print(hint, soft_wrap=True)
    if incidents:
        earlier = (
            f"{counted(incidents, 'incident')} of earlier failures {'is' if incidents == 1 else 'are'} open"
        )
        err.print(f"warning: {earlier}; see `ingester incidents`.", soft_wrap=True)
    print_doubts(state)
    if check:
        raise typer.Exit(exit_status(stands or bool(incidents), state))


def print_failures(found: list[Failure], since: datetime) -> None:
    if not found:
        line(0, f"Nothing has failed since {when(since)} UTC, apart from what a retry has fixed.")
        return
    stale = len({(each.namespace, each.name) for failure in found for each in failure.stale})
    more = " or more" * any(failure.has_more_stale for failure in found)
    line(
        0,
        f"{counted(len(found), 'failure')} since {when(since)} UTC; {counted(stale, 'stale dataset')}{more}.",
    )
    roots: dict[tuple[str, str], list[Failure]] = {}
    for failure in sorted(found, key=lambda each: each.succeeded_at is not None):
        roots.setdefault((failure.root_namespace, failure.root_name), []).append(failure)
    for (namespace, name), causes in roots.items():
        heading(name, dim(namespace))
        for failure in causes:
            _print_failure(failure)


def _print_failure(failure: Failure) -> None:
    again = f"{failure.times} times since {when(failure.first_failed_at)}" if failure.times > 1 else None
    line(1, bold(failure.job_name), "aborted" if failure.outcome == "ABORT" else None)
    line(2, when(failure.failed_at), again, dim(f"run {failure.run_id}"))
    if failure.failed_tests:
        line(2, f"Failed test{'s' * (len(failure.failed_tests) > 1)}: {', '.join(failure.failed_tests)}")
    elif not failure.message:
        line(2, dim("It sent no message."))
    wording.message(2, failure.message)
    if failure.succeeded_at:
        line(2, f"It has succeeded since, at {when(failure.succeeded_at)}.")
    width = max((len(each.name) for each in failure.stale), default=0)
    for each in failure.stale:
        written = f"written {when(each.last_written_at)}" if each.last_written_at else "never written"
        owners = f"owned by {', '.join(each.owners)}" if each.owners else None
        line(
            2,
            "Stale:" if each is failure.stale[0] else " " * 6,
            each.name.ljust(min(width, 60)),
            dim(written),
            owners,
        )
    if failure.has_more_stale:
        line(6, dim("and more; see --limit"))
