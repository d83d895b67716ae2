"""`ingester gaps`: offsets that Kafka lost before they were read."""

import asyncio
from typing import Annotated

import typer

from ingester.cli.options import DATABASE, AsJson, with_settings
from ingester.cli.terminal import out, print_json, table
from ingester.operations import gaps
from ingester.settings import Settings

app = typer.Typer(no_args_is_help=True, help="Offsets that Kafka lost before they were read.")


@app.command("list")
@with_settings(*DATABASE)
def list_gaps(
    settings: Settings,
    every: Annotated[bool, typer.Option("--all", help="Also those that were acknowledged.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the gaps that nobody has acknowledged."""
    found = asyncio.run(gaps.find(settings, acknowledged_too=every))
    if as_json:
        print_json([each._asdict() for each in found])
    elif not found:
        out.print("No gaps.")
    else:
        rows = [
            (
                each.gap_id,
                f"{each.found_at:%Y-%m-%d %H:%M}Z",
                each.consumer_group,
                f"{each.kafka_topic}[{each.kafka_partition}]",
                each.reason,
                each.first_offset,
                "unknown" if each.offsets is None else f"{each.offsets:,}",
                each.acknowledged_at and (each.note or "yes"),
            )
            for each in found
        ]
        out.print(
            table(["id", "found", "group", "partition", "reason", "from", "offsets", "acknowledged"], rows)
        )


@app.command()
@with_settings(*DATABASE)
def acknowledge(
    settings: Settings,
    ids: Annotated[list[int] | None, typer.Argument(metavar="[ID]...", min=1, max=2**63 - 1)] = None,
    every: Annotated[bool, typer.Option("--all", help="Every gap that is open.")] = False,
    note: Annotated[str | None, typer.Option(help="What was done about them; kept with them.")] = None,
) -> None:
    """End the alert for these gaps. Their rows stay in lineage.gaps."""
    if bool(ids) == every:
        raise typer.BadParameter("give either ids or --all")
    count = len(asyncio.run(gaps.acknowledge(settings, ids or None, note)))
    out.print(f"Acknowledged {count} gap{'s' * (count != 1)}.")
