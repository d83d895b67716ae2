"""`ingester incidents`: what is broken, what that affects, and whose it is."""

import asyncio
from collections.abc import Sequence
from typing import Annotated, NamedTuple
from uuid import UUID

import typer

from ingester.cli import wording
from ingester.cli.options import DATABASE, AsJson, with_settings
from ingester.cli.querying import LARGEST, query, text
from ingester.cli.terminal import counted, err, out
from ingester.cli.verdict import exit_status, print_doubts
from ingester.cli.wording import bold, dim, line, when
from ingester.operations.incidents import acknowledge, unknown
from ingester.queries import incidents as queries
from ingester.queries.activity import Freshness, freshness
from ingester.queries.incidents import Entry, Incident
from ingester.queries.ingestion import Ingestion, ingestion
from ingester.queries.pool import Snapshot
from ingester.settings import Settings

app = typer.Typer(subcommand_metavar="[COMMAND]")


class _Found(NamedTuple):
    opened: list[Entry]
    is_cut: bool
    shown: list[Incident]
    state: Ingestion
    newest: Freshness | None


@app.callback(invoke_without_command=True)
@with_settings(*DATABASE)
def incidents(
    settings: Settings,
    context: typer.Context,
    owner: Annotated[
        str | None,
        typer.Option(help="Only this owner's, and those that affect a dataset of theirs.", callback=text),
    ] = None,
    closed_too: Annotated[
        bool, typer.Option("--all", help="Also the closed ones, the latest first.")
    ] = False,
    check: Annotated[
        bool,
        typer.Option("--check", help="Exit 1 if any is open, and 3 if none is but one could be missing."),
    ] = False,
    limit: Annotated[
        int, typer.Option(min=1, max=LARGEST - 1, metavar="N", help="At most N incidents.")
    ] = 50,
    max_affected: Annotated[
        int, typer.Option(min=0, max=LARGEST, metavar="N", help="At most N affected datasets of each.")
    ] = 10,
    as_json: AsJson = False,
) -> None:
    """List the open incidents, the widest effect first, with what each affects and whose that is."""
    if context.invoked_subcommand:
        if owner is not None or closed_too or check or as_json or _has_settings(context):
            raise typer.BadParameter(f"options go after `{context.invoked_subcommand}`")
        return
    if owner is not None and not (owner := owner.strip()):
        raise typer.BadParameter("--owner is empty")

    async def work(snapshot: Snapshot) -> _Found:
        opened = await queries.ranked(snapshot, owner)
        entries = opened + (await queries.closed(snapshot, limit + 1, owner) if closed_too else [])
        shown = await queries.described(snapshot, entries[:limit], max_affected)
        state = await ingestion(snapshot, None if entries else owner)
        return _Found(opened, len(entries) > limit, shown, state, await freshness(snapshot))

    opened, is_cut, shown, state, newest = query(settings, work)
    if as_json:
        wording.print_as_json(
            {
                "incidents": shown,
                "open": len(opened),
                "truncated": is_cut,
                "as_of": state.as_of,
                "doubts": state.doubts,
            }
        )
    else:
        line(0, _headline(opened, state, owner))
        print_incidents(shown)
    if is_cut:
        err.print("There are more; see --limit.")
    print_doubts(state)
    if newest is None:
        err.print("warning: No event is stored that this role may see.")
    elif newest.is_old:
        err.print(f"warning: The newest event is from {when(newest.event_time)} UTC.")
    if check:
        raise typer.Exit(exit_status(bool(opened), state))


def _has_settings(context: typer.Context) -> bool:
    """The subcommand would not get them, and so might act on another database."""
    return any(context.params[name] is not None for name in ("topology", *DATABASE))


@app.command()
@with_settings(*DATABASE)
def show(settings: Settings, id: UUID, as_json: AsJson = False) -> None:
    """Show one incident, with all that it affects."""
    if not (found := query(settings, lambda snapshot: queries.one(snapshot, id, None))):
        raise unknown(id)
    if as_json:
        wording.print_as_json(found)
    else:
        _print_incident(found)


@app.command()
@with_settings(*DATABASE)
def ack(
    settings: Settings,
    ids: Annotated[list[UUID], typer.Argument(metavar="ID...")],
    undo: Annotated[bool, typer.Option("--undo", help="Take the acknowledgement back.")] = False,
) -> None:
    """Stop the reminders of open incidents, and move them to the end of the list. They stay open."""
    for id, is_open in asyncio.run(acknowledge(settings, ids, undo=undo)).items():
        state = "is no longer acknowledged" if undo else "is acknowledged"
        line(0, f"{id} {state if is_open else 'has closed already'}.")


def _headline(opened: Sequence[Entry], state: Ingestion, owner: str | None) -> str:
    whose = f" for {owner}" if owner else ""
    as_of = f", as of {when(state.as_of)} UTC" if state.as_of else ""
    if opened:
        acknowledged = sum(each.is_acknowledged for each in opened)
        taken = f" ({acknowledged:,} acknowledged)" if acknowledged else ""
        return f"{counted(len(opened), 'open incident')}{whose}{taken}{as_of}."
    if state.faults:
        return f"Cannot tell whether all is well{whose}: no open incident is known, but one could be missing."
    return f"No incident{' that you may see' * bool(state.doubts)} is open{whose}{as_of}."


def print_incidents(found: Sequence[Incident]) -> None:
    for each in found:
        out.print()
        _print_incident(each)


def _print_incident(it: Incident) -> None:
    line(0, it.kind, bold(it.name), dim(it.namespace))
    line(1, it.message)
    closed = f"closed {when(it.closed_at)}" if it.closed_at else None
    acknowledged = f"acknowledged {when(it.acknowledged_at)}" if it.acknowledged_at else None
    line(1, f"Opened {when(it.opened_at)}", closed, acknowledged, _owned(it.owners) or "no owner named")
    line(1, dim(f"incident {it.incident_id}"), dim(f"run {it.run_id}") if it.run_id else None)
    if it.cause_incident_id:
        line(1, f"A removed column explains it: incident {it.cause_incident_id}")
    if it.affected_count:
        line(1, f"Affects {counted(it.affected_count, 'dataset')}", _owned(it.affected_owners))
    width = min(60, max((len(each.name) for each in it.affected), default=0))
    for each in it.affected:
        line(2, each.name.ljust(width), dim(each.namespace), _owned(each.owners))
    if it.affected and (rest := it.affected_count - len(it.affected)):
        line(2, dim(f"and {rest:,} more; see `ingester incidents show {it.incident_id}`"))


def _owned(owners: Sequence[str]) -> str | None:
    return f"owned by {', '.join(owners)}" if owners else None
