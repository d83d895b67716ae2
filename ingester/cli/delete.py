"""`ingester delete`: removes events for good."""

import asyncio
from typing import Annotated
from uuid import UUID

import typer

from ingester import projector
from ingester.cli.options import ARCHIVE, DATABASE, AsJson, with_settings
from ingester.cli.querying import text
from ingester.cli.terminal import counted, err, out, print_json, printable, table
from ingester.facets.stored import Unreadable
from ingester.observability.errors import UserError
from ingester.operations import delete as deleting
from ingester.operations.archive.reach import reaching_archive
from ingester.operations.delete.selection import Preview, Selection, find_events, preview
from ingester.settings import Settings
from ingester.store.connection import connected

_SHOWN = 20
_AS_THE_WORKERS = "mask", "mask_keys", "mask_extra_keys", "mask_except_keys", "drop_facets"


def _texts(values: list[str] | None) -> list[str]:
    return [text(each) or "" for each in values or ()]


@with_settings(*DATABASE, *ARCHIVE, *_AS_THE_WORKERS)
def delete(
    settings: Settings,
    event: Annotated[
        list[UUID] | None, typer.Option(help="An event's id. Each of these may be repeated.")
    ] = None,
    run: Annotated[list[UUID] | None, typer.Option(help="A run's id.")] = None,
    job: Annotated[
        list[str] | None, typer.Option(help="A job's whole name, as sent.", callback=_texts)
    ] = None,
    job_namespace: Annotated[
        list[str] | None,
        typer.Option(help="Every job of this namespace, or with --job, only that one.", callback=_texts),
    ] = None,
    with_children: Annotated[
        bool, typer.Option("--with-children", help="With --run, also every run below it.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Do it. Without this, only print what would go.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Remove events for good, and all that only they gave. Workers keep running, and a rerun resumes."""
    wanted = Selection(event or (), run or (), job or (), job_namespace or (), with_children)
    kinds = sum(map(bool, (event, run, job or job_namespace)))
    if kinds > 1:
        raise UserError("give events, runs or jobs, but only one of those")
    if with_children and not run:
        raise UserError("--with-children needs --run")

    async def work() -> None:
        async with (
            connected(settings, writable=True) as connection,
            reaching_archive(connection, settings, changes=yes) as archive,
        ):
            await projector.catch_up(connection)
            everywhere, archived = await archive.find(wanted)
            ids, missing = await find_events(connection, everywhere, archived)
            resumes = await deleting.is_unfinished(connection) or archive.is_deleting
            if not (kinds or resumes):
                raise UserError("say what to delete, with --event, --run, --job or --job-namespace")
            if missing and not resumes:
                raise UserError(f"{'; '.join(missing)}; nothing was deleted")
            for each in missing:
                err.print(printable(f"warning: {each}"), soft_wrap=True)
            found = await preview(connection, ids)
            if not as_json:
                _print(found, resumes)
            if yes:
                with err.status("Deleting") as status:
                    await archive.delete(everywhere, ids)
                    await deleting.delete(connection, ids, settings, status.update)
        _conclude(found, archived.events, as_json, is_done=yes)

    try:
        asyncio.run(work())
    except Unreadable as error:
        raise UserError(
            f"a stored event cannot be read ({error}); `ingester rebuild` names its run"
        ) from None


def _print(found: Preview, resumes: bool) -> None:
    if resumes:
        out.print("An earlier delete has not ended. With --yes, what it has removed is cleaned up after too.")
    rows = [
        (
            *((each.name, each.namespace) if each.name is not None else ("(dataset events)", "")),
            f"{each.runs:,}",
            f"{each.events:,}",
            "" if each.events_left is None else f"{each.events_left:,}",
        )
        for each in found.jobs[:_SHOWN]
    ]
    if rows:
        out.print(table(["job", "namespace", "runs", "events", "events left"], rows))
    if found.datasets:
        out.print(
            table(
                ["dataset that no other run or job has", "namespace"],
                [e[::-1] for e in found.datasets[:_SHOWN]],
            )
        )
    if max(len(found.jobs), len(found.datasets)) > _SHOWN:
        err.print(f"Only the first {_SHOWN} are shown; --json lists them all.")
    if found.child_runs_left:
        out.print(f"That leaves {counted(found.child_runs_left, 'child run')} with no parent.")


def _conclude(found: Preview, archived: int, as_json: bool, *, is_done: bool) -> None:
    if as_json:
        jobs = [each._asdict() for each in found.jobs]
        datasets = [{"namespace": namespace, "name": name} for namespace, name in found.datasets]
        print_json(
            {"deleted": is_done}
            | found._asdict()
            | {"jobs": jobs, "datasets": datasets, "archived_events": archived}
        )
        return
    gone = sum(each.events_left == 0 for each in found.jobs)
    what = f"{counted(found.events, 'event')}, and so {counted(found.runs, 'run')} and {counted(gone, 'job')}"
    if archived:
        what = f"from the archive {counted(archived, 'event')}; from Postgres {what}"
    out.print(f"Deleted {what}." if is_done else f"Would delete {what}. Add --yes to do so.", soft_wrap=True)
