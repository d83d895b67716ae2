"""Holds column lineage from SQL against what producers sent for the same runs.

    python -m benchmarks.sql_lineage DATABASE_URL [FOLDER...]

It makes a database of its own on that server. Each folder holds events as JSON Lines, and the two recorded
platforms come first. The events are stored once as sent and once without `columnLineage`. Every difference
is listed, for a person to judge.
"""

import asyncio
import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks import report
from benchmarks.scratch import scratch_database
from tests import platform, second_platform
from tests.support.store import Store, open_store

Edge = tuple[str, str, str, str, str]  # statement, source, field, target, field

_RIGHT, _FOUND = 0.98, 0.8
_EDGES = """
    SELECT job_name, source_canonical_name, lower(source_field), target_canonical_name,
           lower(coalesce(target_field, ''))
    FROM lineage.column_edges WHERE evidence = $1"""


def _facets(owner: dict[str, Any]) -> dict[str, Any]:
    return owner.get("facets") or {}


def _prepared(lines: list[bytes], hides: bool) -> tuple[list[Any], dict[str, str]]:
    """Each run that has both is given a job of its own. Also returns the statements of those jobs."""
    events = [each for each in map(json.loads, lines) if "run" in each and "job" in each]
    with_sql = {
        each["run"]["runId"]: _facets(each["job"])["sql"] for each in events if "sql" in _facets(each["job"])
    }
    statements = {}
    for event in events:
        outputs = [_facets(each) for each in event.get("outputs") or ()]
        if (run := event["run"]["runId"]) in with_sql and any(
            n.get("columnLineage", {}).get("fields") for n in outputs
        ):
            statements[run] = " ".join(with_sql[run]["query"].split())
    for event in events:
        if (run := event["run"]["runId"]) in statements:
            event["job"]["name"] = run
            for each in event.get("outputs") or () if hides else ():
                _facets(each).pop("columnLineage", None)
    return events, statements


async def _edges(store: Store, lines: list[bytes], evidence: str) -> set[Edge]:
    """Runs of one statement count once."""
    events, statements = _prepared(lines, hides=evidence == "sql")
    await store.clear()
    await store.write(*events)
    rows = await store.connection.fetch(_EDGES, evidence)
    return {(statements[job], *rest) for job, *rest in rows if job in statements}


def _row(name: str, ours: set[Edge], theirs: set[Edge]) -> list[str]:
    both = len(ours & theirs)
    shares = (
        f"{both} of {len(side)}" + (f" ({both / len(side):.0%})" if side else "") for side in (ours, theirs)
    )
    return [name, str(len({each[0] for each in theirs})), *shares]


async def main(server_url: str, *folders: str) -> None:
    groups = {"platform": platform.events(), "second platform": second_platform.events()}
    for folder in map(Path, folders):
        files = sorted(folder.glob("*.jsonl"))
        groups[folder.name] = [
            line for each in files for line in each.read_bytes().splitlines() if line.strip()
        ]
    rows, every = [], defaultdict[str, set[Edge]](set)
    async with scratch_database(server_url) as url, open_store(url) as store:
        for name, lines in groups.items():
            ours, theirs = [await _edges(store, lines, each) for each in ("sql", "column_lineage")]
            # Only some producers say what bears on a whole dataset, as a filter does.
            says_more = {each[0] for each in theirs if not each[-1]}
            ours = {each for each in ours if each[-1] or each[0] in says_more}
            for side, edges in (("ours", ours - theirs), ("theirs", theirs - ours)):
                for statement, *edge in sorted(edges):
                    print(f"{name}, only {side}:", "{}.{} -> {}.{}".format(*edge), f"in {statement[:150]}")
            rows.append(_row(name, ours, theirs))
            every["ours"] |= ours
            every["theirs"] |= theirs
    ours, theirs = every["ours"], every["theirs"]
    print()
    report.table(
        ("Events", "Statements", "Ours that they sent", "Theirs that we found"),
        [*rows, _row("all", ours, theirs)],
    )
    right, found = (len(ours & theirs) / len(side) for side in (ours, theirs))
    report.targets(
        [
            (f"{_RIGHT:.0%} of ours right", f"{right:.1%}", right >= _RIGHT),
            (f"{_FOUND:.0%} of theirs found", f"{found:.1%}", found >= _FOUND),
        ]
    )


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
