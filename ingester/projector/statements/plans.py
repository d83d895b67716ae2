"""Gives a run that sent SQL and no typed column lineage a job version that has its plans."""

from collections.abc import Collection, Mapping
from functools import cache

from ingester.projector.queue import Work
from ingester.projector.session import Session, columns
from ingester.projector.statements import reading
from ingester.projector.statements.tables import (
    SQL_OUTPUTS,
    SQL_SOURCES,
    STATEMENTS,
    SqlOutput,
    SqlSource,
    Statement,
)
from ingester.projector.tables import VersionRun
from ingester.rules.basics import Id
from ingester.rules.sql import outline, versions
from ingester.rules.sql.versions import Planned
from ingester.rules.versions import Version
from ingester.store.schema import CATALOG_VERSION

Key = tuple[Id, str]  # a statement, and the scheme of the store that it writes to


async def with_plans(
    session: Session, work: Work, known: Mapping[Id, Version], rows: list[VersionRun]
) -> tuple[dict[Id, Version], list[VersionRun]]:
    """Takes the versions and the rows that the facts alone give, and returns those to store."""
    wanted = {id: outputs for id, each in known.items() if (outputs := versions.outputs_to_trace(each))}
    asked = [row for row in rows if row.version_id in wanted]
    units = columns(((*row[:2], row.status == "declared") for row in asked), 3)
    sent = [
        (asked[n - 1], *rest) for n, *rest in await session.fetch("statements.sent", *units, session.horizon)
    ]
    if not sent:
        return dict(known), rows

    uses = {use for id in {row.version_id for row, *_ in sent} for use in known[id].listed}
    ids = {id for use in uses for id in (use.dataset_id, use.node_id)}
    named = {id: (name, scheme) for id, name, scheme in await session.fetch("statements.names", list(ids))}
    names = {id: name for id, (name, _) in named.items()}
    scripts: dict[VersionRun, list[tuple[bool, Key, Id]]] = {}
    for row, is_own, statement, event in sent:
        _, scheme = named.get(wanted[row.version_id][0].node_id, ("", ""))
        scripts.setdefault(row, []).append((is_own, (statement, scheme), event))
    outlines = await _outlines(session, work, scripts)

    decode = cache(outline.decode_outline)
    planned: dict[tuple[object, ...], Planned] = {}
    moved = {}
    for row, script in scripts.items():
        read = [(is_own, outlines[key]) for is_own, key, _ in script if key in outlines]
        if (same := (row.version_id, *read)) not in planned:
            own = next((decode(each) for is_own, each in read if is_own), None)
            below = [decode(each) for is_own, each in read if not is_own]
            planned[same] = versions.planned(known[row.version_id], own, below, names)
            await session.keep_alive()
        moved[row] = row._replace(version_id=planned[same].version.id)
    await _store(session, work, {each.version.id: each for each in planned.values() if each.plans}.values())
    rows = [moved.get(row, row) for row in rows]
    known = {**known, **{each.version.id: each.version for each in planned.values()}}
    return {row.version_id: known[row.version_id] for row in rows}, rows


async def _outlines(
    session: Session, work: Work, scripts: Mapping[VersionRun, list[tuple[bool, Key, Id]]]
) -> dict[Key, bytes]:
    """Notes those that cannot be read at once, with the runs that wait for them."""
    events = {key: event for script in scripts.values() for _, key, event in script}
    known = await session.fetch("statements.outlines", *columns(events, 2), CATALOG_VERSION)
    found = {(id, scheme): outline for id, scheme, outline, _ in known if outline}
    found |= await _read(session, work, {row[:2]: events[row[:2]] for row in known if row["is_new"]})
    unread = [
        (*key, event, row.run_id, row.last_seen)
        for row, script in scripts.items()
        for _, key, event in script
        if key not in found
    ]
    await session.execute("statements.wait", *columns(unread, 5), work.oldest_at)
    return found


async def _read(session: Session, work: Work, events: Mapping[Key, Id]) -> dict[Key, bytes]:
    """Takes an event that has each statement."""
    if reading.seconds_left(work) < 0:
        return {}
    payloads = await session.fetch("shared.events", list(events.values()), reading.MOST_BYTES)
    wanted = [reading.Wanted(*key, payload) for key, (_, payload) in zip(events, payloads, strict=False)]
    read = {each[:2]: each.outline for each in await reading.parse_quickly(work, wanted) if each.outline}
    await session.sync(STATEMENTS, [], [Statement(*key, CATALOG_VERSION, each) for key, each in read.items()])
    return read


async def _store(session: Session, work: Work, planned: Collection[Planned]) -> None:
    ids = [each.version.id for each in planned]
    stored = set() if work.repairs else {id for (id,) in await session.fetch("statements.planned", ids)}
    outputs, sources = [], []
    for version, plans in planned:
        for each in plans if version.id not in stored else ():
            outputs.append(SqlOutput(version.id, each.target_id, each.node_id, each.plan, each.only_checks))
            sources += [SqlSource(version.id, each.target_id, *source) for source in each.sources]
            work.reshaped.add(each.node_id)
    await session.sync(SQL_OUTPUTS, [], outputs)
    await session.sync(SQL_SOURCES, [], sources)
