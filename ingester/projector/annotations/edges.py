"""Finds the nodes of the edges that a site adds or hides, and tells job versions what is hidden."""

from collections.abc import Collection, Mapping

from ingester.projector import tables
from ingester.projector.annotations.tables import HIDDEN_EDGES, HiddenEdge
from ingester.projector.queue import Work
from ingester.projector.session import Session, columns, sql
from ingester.projector.tables import OutputInterval, OutputSource
from ingester.rules import corrections
from ingester.rules.basics import ALWAYS, NEVER, NIL, Id, Time, grouped
from ingester.rules.corrections import SITE_JOB, Hidden
from ingester.rules.versions import Output, SourceFacets, Use


def wanted(work: Work) -> list[Id]:
    """All edges are one subject, since any change of names may bear on any of them."""
    return [NIL] if work.names or work.sweeps else []


async def project(session: Session, work: Work, _: list[Id]) -> None:
    if not await session.connection.fetchval(sql("annotations.are_any_edges")):
        return
    rows = await session.connection.fetch(sql("annotations.edges"))
    said = {(source, target): rest for source, target, *rest in rows}  # the last entry wins
    false = [HiddenEdge(target, source) for (source, target), (is_false, _, _) in said.items() if is_false]
    stored = [HiddenEdge(*row) for row in await session.connection.fetch("TABLE store.hidden_edges")]
    targets = {each.target_node for each in await session.sync(HIDDEN_EDGES, stored, false)}
    members = [id for (id,) in await session.fetch("annotations.members", list(targets))]
    await session.execute("names.queue_runs_of_datasets", members, work.queued_at)
    await _add(session, work, {pair: at for pair, (_, is_shown, at) in said.items() if is_shown})


async def _add(session: Session, work: Work, edges: Mapping[tuple[Id, Id], Time]) -> None:
    stored = {row[0]: Output(*row) for row in await session.connection.fetch(sql("annotations.outputs"))}
    outputs, sources = {}, set()
    for pair, at in edges.items():
        output, source = corrections.added(*pair, at)
        if old := stored.get(output.version_id):  # later stages work these out
            judged = {
                key: getattr(old, key) for key in ("column_set", "columns_from", "is_current", "is_only")
            }
            output = output._replace(**judged)
        outputs[output.version_id] = output
        sources.add(OutputSource(output.source_set or NIL, *source))
    sets = {each.set_id for each in sources}
    await session.sync(
        tables.OUTPUT_SOURCES, await session.stored(tables.OUTPUT_SOURCES, "set_id", sets), sources
    )
    await session.sync(
        tables.OUTPUT_INTERVALS,
        await session.stored(tables.OUTPUT_INTERVALS, "version_id", {*stored, *outputs}),
        [
            OutputInterval(*each[:2], "declared", ALWAYS, NEVER, each.node_id, SITE_JOB)
            for each in outputs.values()
        ],
    )
    changed = await session.sync(tables.OUTPUTS, stored.values(), outputs.values())
    await session.execute("versions.mark_only", *columns({(each.target_id, NIL) for each in changed}, 2))
    for each in changed:
        work.touch(each.node_id, ALWAYS, None)
        work.reshaped.add(each.node_id)
        work.rewire(each.node_id, each.source_set, *each[:2])
        work.judged.setdefault(each.node_id, []).append((*each[:2], each.source_set))
        work.left_sets.update(filter(None, [each.source_set, each.column_set]))


async def hidden_among(
    session: Session, uses: Mapping[tuple[Id, Id], Collection[Use]], source_facets: SourceFacets
) -> Hidden | None:
    """Takes the uses of each run and job. None if nothing that they touch is hidden."""
    if not uses or not await session.connection.fetchval(sql("annotations.is_any_hidden")):
        return None
    nodes = {use.node_id for own in uses.values() for use in own}
    nodes.update(each.source_node for sent in source_facets.values() for each in sent.sources)
    rows = await session.fetch("annotations.hidden", list(nodes.union(job for _, job in uses)))
    false = grouped(await session.stored(HIDDEN_EDGES, "target_node", nodes), lambda each: each.target_node)
    if not (rows or false):
        return None
    return Hidden(
        frozenset(id for id, of_job in rows if not of_job),
        {id for id, of_job in rows if of_job},
        {target: frozenset(each.source_node for each in own) for target, own in false.items()},
    )
