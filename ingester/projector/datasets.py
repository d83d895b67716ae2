"""Works out each changed node's last write, row count and drop."""

from ingester.producers import VIEW_FACETS
from ingester.projector import tables
from ingester.projector.queue import Work
from ingester.projector.session import Session
from ingester.projector.tables import Creation, Deferred, NodeState, WrappedWrite
from ingester.rules import writes
from ingester.rules.basics import ALWAYS, NEVER, Id, Time, grouped
from ingester.rules.writes import Drops, Member, Write


async def copy_members(session: Session, work: Work, ids: list[Id]) -> None:
    stored = await session.stored(tables.MEMBER_FACTS, "dataset_id", ids)
    nodes, rows, deferred = [(id, id) for id in ids if work.datasets[id] == ALWAYS], [], []
    for last_seen, *facts in await session.fetch("datasets.members", ids, session.horizon, VIEW_FACETS):
        member = Member(*facts)
        nodes.append(member[:2])
        if (
            member.change_key
            or member.schema_key
            or member.row_count is not None
            or member.pruned_write_at
            or member.is_view
        ):
            rows.append(member)
        if last_seen is not None and last_seen > session.horizon:
            deferred.append(Deferred(member.dataset_id, "dataset", session.next_look(last_seen)))
    await session.sync(tables.MEMBER_FACTS, stored, rows)
    await session.sync(tables.DEFERRED, [], deferred)
    for id, node in [*nodes, *(each[:2] for each in stored)]:
        if work.datasets[id] == ALWAYS:
            work.touch(node, ALWAYS, None)
            work.reshaped.add(node)
        work.nodes.add(node, work.datasets[id])


async def find_creations(session: Session, work: Work, nodes: list[Id]) -> None:
    since = [min(work.nodes.get(node, NEVER), work.signs.get(node, NEVER)) for node in nodes]
    stored = await session.rows(Creation, "datasets.creations", nodes, since)
    rows = [
        Creation(*facts)
        for existed, is_part, part_existed, *facts in await session.fetch(
            "datasets.bare_creates", nodes, since
        )
        if writes.creates(existed, is_part, part_existed)
    ]
    for each in await session.sync(tables.CREATIONS, stored, rows):
        work.datasets.add(each.dataset_id, each.began_at)
        work.nodes.add(each.node_id, each.began_at)


async def find_wrapped_writes(session: Session, work: Work, nodes: list[Id]) -> None:
    window = nodes, [work.nodes[node] for node in nodes]
    stored = await session.rows(WrappedWrite, "datasets.stored_wrapped_writes", *window)
    await session.sync(
        tables.WRAPPED_WRITES, stored, await session.rows(WrappedWrite, "datasets.wrapped_writes", *window)
    )


async def project(session: Session, work: Work, nodes: list[Id]) -> None:
    stored = {each.node_id: each for each in await session.stored(tables.NODE_STATES, "node_id", nodes)}
    written = grouped(await session.fetch("datasets.last_writes", nodes), lambda row: row[0])
    members = grouped(await session.rows(Member, "datasets.latest_members", nodes), lambda each: each.node_id)
    drops = {node: Drops(*rest) for node, *rest in await session.fetch("datasets.drops", nodes)}
    carried = {each.node_id: each for each in await session.stored(tables.CARRIED, "node_id", nodes)}
    # The flags change only along with all of the node's rows.
    afresh = [node for node in nodes if work.edges.get(node) == ALWAYS]
    flags = {node: each[1:3] for node, each in stored.items()}
    flags |= {node: tuple(rest) for node, *rest in await session.fetch("datasets.flags", afresh)}
    rows = []
    for node in nodes:
        own = [Write(*row[1:]) for row in written.get(node, ())]
        is_temporary, is_case_sensitive = flags.get(node, (False, False))
        state = writes.state_of(own, members.get(node, ()), drops.get(node), is_temporary, carried.get(node))
        if is_temporary or is_case_sensitive or any(each is not None for each in state[:-1]):
            rows.append(NodeState._make([node, is_temporary, is_case_sensitive, *state]))
        old = stored.get(node)
        if (is_temporary, state.is_refreshed) != (
            (old.is_temporary, old.is_refreshed) if old else (False, False)
        ):
            work.reflagged.add(node)
        if writes.is_schema_deleted(members.get(node, ())):
            work.without_schema.add(node)
    now = {each.node_id: each for each in rows}
    for node, *_ in await session.sync(tables.NODE_STATES, stored.values(), rows):
        work.restated[node] = _written_at(stored.get(node)), _written_at(now.get(node))


def _written_at(state: NodeState | None) -> Time:
    return ALWAYS if state is None or state.written_at is None else state.written_at
