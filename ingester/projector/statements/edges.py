"""Traces the plans that write or read a changed node, and gives their outputs the column edges."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from ingester.projector import datasets, schemas, tables
from ingester.projector.queue import Work
from ingester.projector.session import Session, columns
from ingester.projector.statements.tables import SQL_OUTPUTS, SQL_SOURCES, SqlOutput, SqlSource
from ingester.projector.tables import OutputColumn
from ingester.projector.versions import column
from ingester.rules.basics import ALWAYS, NEVER, Id, grouped, id_of
from ingester.rules.sql import outline
from ingester.rules.sql import schemas as rules
from ingester.rules.sql.tracing import Schema, trace


class State(NamedTuple):
    """Of an output that has a plan."""

    is_current: bool
    has_rival: bool  # a producer's column edges would be carried over to it
    column_set: Id | None  # unless that is carried over, or was sent


def changed_nodes(work: Work) -> set[Id]:
    return work.reshaped | {node for node, _ in work.rewired}


async def project(session: Session, work: Work, changed: list[Id]) -> None:
    if not (nodes := [id for (id,) in await session.fetch("statements.affected", changed)]):
        return
    await session.execute("statements.forget", nodes)
    stored = await session.stored(SQL_OUTPUTS, "node_id", nodes)
    states = {row[:2]: State(*row[2:]) for row in await session.fetch("statements.states", nodes)}
    old_sources = await session.rows(SqlSource, "statements.sources", nodes)
    read = grouped(old_sources, lambda each: each[:2])
    rows = await session.fetch(
        "statements.schemas", list({*nodes, *(each.source_node for each in old_sources)})
    )
    known = {node: rules.Known(*rest) for node, *rest in rows}
    sent = {node: rules.sent_schema(each) for node, each in known.items()}
    by_node = grouped(stored, lambda each: each.node_id)

    feeds = {
        node: {
            each.source_node for out in own if states[out[:2]].is_current for each in read.get(out[:2], ())
        }
        for node, own in by_node.items()
        if not sent[node].is_complete
    }
    outside = await session.rows(SqlOutput, "statements.current", list(known.keys() - by_node.keys()))
    final = sent | {
        node: rules.with_traced(known[node], [(each.fields or [], each.is_complete) for each in own])
        for node, own in grouped(outside, lambda each: each.node_id).items()
    }
    tracer = _Tracer(work)
    # Round a cycle, each sees only what was sent of the others, or a column could keep itself alive.
    # Old plans feed nothing, so they come last.
    for group in rules.sources_first(feeds):
        traced = {
            node: [
                tracer.trace(each, states[each[:2]], read.get(each[:2], []), final, sent[node])
                for each in by_node[node]
                if states[each[:2]].is_current
            ]
            for node in group
        }
        for node, own in traced.items():
            final[node] = rules.with_traced(
                known[node], [(each.fields or [], each.is_complete) for each in own]
            )
        await session.keep_alive()
    for each in stored:
        if each[:2] not in tracer.outputs:
            tracer.trace(each, states[each[:2]], read.get(each[:2], []), final, sent[each.node_id])
            await session.keep_alive()

    await session.sync(SQL_OUTPUTS, stored, tracer.outputs.values())
    await session.sync(SQL_SOURCES, old_sources, tracer.sources)
    await _store_sets(session, work, tracer, states)


async def show_fields(session: Session, work: Work, nodes: list[Id]) -> None:
    """Fields, and the edges that later writes keep, follow from column edges."""
    await datasets.project(session, work, nodes)
    await schemas.project(session, work, nodes)


class _Tracer:
    def __init__(self, work: Work) -> None:
        self.outputs: dict[tuple[Id, Id], SqlOutput] = {}
        self.sources: list[SqlSource] = []
        self.sets: dict[Id, list[OutputColumn]] = {}
        self._trusts = not work.repairs

    def trace(
        self,
        row: SqlOutput,
        state: State,
        sources: Collection[SqlSource],
        known: Mapping[Id, Schema],
        target: Schema,
    ) -> SqlOutput:
        """Does nothing if all that it rests on is as it was."""
        given = {each.source_node: known[each.source_node] for each in sources}
        yields = state.is_current and state.has_rival
        basis = id_of(sorted(given.items()), target, yields)
        if not (self._trusts and (basis, state.column_set) == (row.basis, row.column_set)):
            plan = outline.decode_plan(row.plan)
            found = trace(plan, given, target)
            ids = {each.source_node: each.source_id for each in sources}
            edges = (
                [] if row.only_checks or (yields and not found.is_complete) else rules.edges_of(found, ids)
            )
            set_id = id_of(sorted(id_of(*each) for each in edges)) if edges else None
            if set_id:
                self.sets[set_id] = [column(set_id, *each, False) for each in edges]
            is_complete = found.is_complete and any(each.creates for each in plan.writes)
            row = row._replace(basis=basis, column_set=set_id, fields=found.fields, is_complete=is_complete)
            named = found.unused if edges else found.unused | {each[:2] for _, each in found.edges}
            unused = grouped(sorted(named), lambda each: each[0])
            sources = [
                each._replace(
                    is_doubted=each.source_node in found.doubted,
                    unused=[field for _, field in unused.get(each.source_node, ())],
                )
                for each in sources
            ]
        self.outputs[row[:2]] = row
        self.sources += sources
        return row


async def _store_sets(
    session: Session, work: Work, tracer: _Tracer, states: Mapping[tuple[Id, Id], State]
) -> None:
    old = await session.stored(tables.OUTPUT_COLUMNS, "set_id", tracer.sets)
    await session.sync(tables.OUTPUT_COLUMNS, old, [each for own in tracer.sets.values() for each in own])
    moved = [each for key, each in tracer.outputs.items() if each.column_set != states[key].column_set]
    left = await session.fetch("statements.set_columns", *columns(((*n[:2], n.column_set) for n in moved), 3))
    work.left_sets.update(id for (id,) in left if id)
    for id in filter(None, {*(id for (id,) in left), *(each.column_set for each in moved)}):
        work.column_sets.add(id, ALWAYS)
    for each in moved:
        work.nodes.add(each.node_id, NEVER)
        work.traced.add(each.node_id)
        work.reshaped.add(each.node_id)
