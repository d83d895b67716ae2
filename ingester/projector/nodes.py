"""Carries a change of spellings or symlinks through to the nodes: spellings, links, keys, then members.

Each step works out again the rows of the datasets that it is given, and hands on only what differs. So the
cost is that of what changed, and to give it every dataset, in any order, repairs everything.
"""

from collections.abc import Collection, Iterable, Mapping

from asyncpg import Record

from ingester.projector import name_tables as tables
from ingester.projector.name_tables import Flag, Membership
from ingester.projector.session import R, Session, Table, columns, sql
from ingester.rules import names as rules
from ingester.rules.basics import Id, grouped
from ingester.rules.names import (
    PLACE,
    TABLE,
    WAREHOUSE,
    Candidates,
    Label,
    Link,
    Resolved,
    Spelling,
    Symlink,
)

_FLAGS = tables.TEMPORARY_NODES, tables.CASE_SENSITIVE_NODES  # as `rules.flagged` gives them


async def regroup(
    session: Session, ids: Collection[Id], old: list[Spelling], new: list[Spelling], *, repairs: bool = False
) -> set[Id]:
    """Takes datasets with their spellings as stored and as they are now; one that is gone has none now.

    Returns the datasets with another spelling or node, and nodes that lost a member or changed a flag."""
    respelled = set(old) ^ set(new)
    if not repairs:  # a spelling that stays has its key and node, unless a link moves them
        old, new = ([each for each in side if each in respelled] for side in (old, new))
    labels = _Labels(session)
    before = await _Labels(session).load(each.base for each in respelled)
    await session.sync(tables.SPELLINGS, old, new)
    await labels.load(before)
    relabelled = [base for base, label in before.items() if labels.get(base) != label]

    changed = {each.dataset_id for each in respelled}
    keys = await _relink(session, labels, ids, changed, relabelled)
    keys |= {key for each in (*old, *new) for key in (each.key, each.base)}
    keys |= {each.key for each in await session.stored(tables.KEYS, "owner", relabelled)}
    resolved, moved_keys = await _resolve(session, labels, keys)

    members = {each.dataset_id: each for each in await session.stored(tables.SPELLINGS, "key", moved_keys)}
    members |= {each.dataset_id: each for each in new}
    now = {id: resolved[each.key].node_id for id, each in members.items()}
    checked = {*(ids if repairs else changed), *members}
    stored = await session.stored(tables.NODES, "dataset_id", checked)
    await session.sync(
        tables.NODES, stored, [Membership(*each) for each in now.items() if each[0] != each[1]]
    )

    was = {id: id for id in checked} | dict(stored)
    moved = {id for id, node in was.items() if now.get(id) != node}
    left = {was[id] for id in moved}
    doubted = left | {was[each.dataset_id] for each in old if each in respelled}
    if repairs:
        doubted |= {*ids, *now.values()}
    await _synthesise(session, {labels[resolved[each.key].owner] for each in members.values()}, left)
    reflagged = await _flag(session, [(now[id], each) for id, each in members.items()], doubted)
    return changed | moved | left | reflagged


async def regroup_all(session: Session, ids: Collection[Id], new: list[Spelling]) -> set[Id]:
    """As `regroup`, but reads every name once and works in memory: quicker where many have changed."""
    old = await _all_rows(session, tables.SPELLINGS)
    spelled = {each.dataset_id: each for each in old if each.dataset_id not in ids}
    spelled |= {each.dataset_id: each for each in new}
    changed = {each.dataset_id for each in await session.sync(tables.SPELLINGS, old, spelled.values())}
    symlinks = _meant(await session.connection.fetch(sql("names.all_aliases")), spelled)
    labels, links, resolved = rules.resolve_all(spelled.values(), symlinks)
    await session.sync(tables.LINKS, await _all_rows(session, tables.LINKS), links)
    await session.sync(tables.KEYS, await _all_rows(session, tables.KEYS), resolved.values())

    now = {id: resolved[each.key].node_id for id, each in spelled.items()}
    stored = await _all_rows(session, tables.NODES)
    await session.sync(
        tables.NODES, stored, [Membership(*each) for each in now.items() if each[0] != each[1]]
    )
    was = {id: id for id in (*now, *ids)} | dict(stored)
    moved = {id for id, node in was.items() if now.get(id) != node}
    left = {was[id] for id in moved}
    await _synthesise(session, {labels[resolved[each.key].owner] for each in spelled.values()}, left)
    flagged = rules.flagged((now[id], each) for id, each in spelled.items())
    for table, nodes in zip(_FLAGS, flagged, strict=True):
        flags = await session.sync(table, await _all_rows(session, table), map(Flag, nodes))
        changed |= {each.node_id for each in flags}
    return changed | moved | left


async def _all_rows(session: Session, table: Table[R]) -> list[R]:
    return [
        tuple.__new__(table.row, row) for row in await session.connection.fetch(f"TABLE store.{table.name}")
    ]


async def _synthesise(session: Session, used: set[Label], left: set[Id]) -> None:
    """Gives each label that was never sent its row, and takes it from a node that has no member now."""
    await session.execute(
        "names.add_synthetic", *columns((each[:3] for each in used if each.is_synthetic), 3)
    )
    await session.execute("names.delete_synthetic", list(left))


class _Labels(dict[Id, Label]):
    """Of the bases that were asked for and have a spelling."""

    def __init__(self, session: Session) -> None:
        self._session = session

    async def load(self, bases: Iterable[Id]) -> "_Labels":
        rows = await self._session.rows(Spelling, "names.label_spellings", list(set(bases) - self.keys()))
        for base, spellings in grouped(rows, lambda each: each.base).items():
            self[base] = rules.label_of(spellings)
        return self


async def _candidates(session: Session, labels: _Labels, keys: Iterable[Id]) -> dict[Id, Candidates]:
    """Leaves out a key that no spelling has any more."""
    found = await session.rows(Candidates, "names.candidates", list(keys))
    await labels.load(base for each in found for base in (each.base, *each.owners))
    return {each.key: each for each in found}


async def _relink(
    session: Session, labels: _Labels, ids: Collection[Id], respelled: set[Id], relabelled: list[Id]
) -> set[Id]:
    """Returns the keys that may have another owner."""
    old, symlinks = await _symlinks(session, ids, respelled)
    proposed = [each for each in old if each.rank == WAREHOUSE]
    were_contested = await _contested(session, {each.key for each in proposed})
    await session.sync(tables.LINKS, proposed, rules.warehouse_links(symlinks))
    contested = await _contested(session, were_contested | {each.alias.base for each in symlinks})
    if rivalled := await session.stored(tables.SPELLINGS, "base", were_contested | contested):
        old, symlinks = await _symlinks(session, ids, respelled | {each.dataset_id for each in rivalled})
    old, new = [each for each in old if each.rank != WAREHOUSE], list(rules.links_of(symlinks, contested))

    # Tables first, since a dataset's table owns its locations.
    old_tables, new_tables = (
        [each for each in side if each.rank not in rules.STOOD_IN] for side in (old, new)
    )
    keys = {each.key for each in await session.sync(tables.LINKS, old_tables, new_tables)}
    keys |= await _led_to(session, relabelled, TABLE, TABLE)
    placed = await _led_to(session, keys, PLACE, PLACE)

    old, new = ([each for each in side if each.rank in rules.STOOD_IN] for side in (old, new))
    sources = await _candidates(session, labels, keys | {each.source_key for each in new})
    owners = {key: rules.stand_in(each, labels) for key, each in sources.items()}
    outdated = await session.rows(Link, "names.outdated_links", *columns(owners.items(), 2))
    others = set(outdated) - set(old)
    new = [each._replace(owner=owners[each.source_key]) for each in (*new, *others)]
    return keys | placed | {each.key for each in await session.sync(tables.LINKS, [*old, *others], new)}


async def _symlinks(
    session: Session, ids: Iterable[Id], aliases: Iterable[Id]
) -> tuple[list[Link], list[Symlink]]:
    """Of these datasets and to these aliases: the stored links, and the symlinks with spelled ends."""
    asked = list(ids), list(aliases)
    sent = await session.fetch("names.aliases", *asked)
    ends = await session.stored(tables.SPELLINGS, "dataset_id", {id for row in sent for id in row[:2]})
    return await session.rows(Link, "names.links", *asked), _meant(
        sent, {each.dataset_id: each for each in ends}
    )


def _meant(aliases: Iterable[Record], spelled: Mapping[Id, Spelling]) -> list[Symlink]:
    symlinks = (
        rules.symlink(spelled[dataset], spelled[alias], type)
        for dataset, alias, type in aliases
        if dataset in spelled and alias in spelled
    )
    return list({each for each in symlinks if each})


async def _led_to(session: Session, owners: Iterable[Id], lowest: int, highest: int) -> set[Id]:
    """The keys that have a link of these ranks to one of the owners."""
    return {each.key for each in await session.rows(Link, "names.links_to", list(owners), lowest, highest)}


async def _contested(session: Session, bases: set[Id]) -> set[Id]:
    return {base for (base,) in await session.fetch("names.contested", list(bases))}


async def _resolve(session: Session, labels: _Labels, keys: set[Id]) -> tuple[dict[Id, Resolved], set[Id]]:
    """Returns these keys, their bases and the keys that follow those, and which had another node."""
    found: dict[Id, Candidates] = {}
    resolved: dict[Id, Resolved] = {}
    moved: set[Id] = set()
    while keys:
        ahead = keys - found.keys()
        while ahead:
            found |= (loaded := await _candidates(session, labels, ahead))
            ahead = {key for each in loaded.values() for key in (each.base, *each.owners)} - found.keys()
        keys |= {found[key].base for key in keys if key in found}
        old = await session.stored(tables.KEYS, "key", keys)
        new = [rules.resolve(key, found, labels) for key in keys if key in found]
        await session.sync(tables.KEYS, old, new)
        resolved |= {each.key: each for each in new}
        changed = [each for each in old if resolved.get(each.key, each) != each]
        moved |= {each.key for each in changed if resolved[each.key].node_id != each.node_id}
        followed = {each.key for each in changed} | (keys - {each.key for each in old})
        partitions = await session.fetch("names.partitions", [each.key for each in changed])
        keys = {key for (key,) in partitions} | await _led_to(session, followed, TABLE, PLACE)
        keys -= resolved.keys()
    return resolved, moved


async def _flag(session: Session, members: list[tuple[Id, Spelling]], doubted: set[Id]) -> set[Id]:
    """Returns the nodes that changed. Only one in doubt can lose a flag, and has its other members read."""
    changed = set()
    nodes = doubted | {node for node, _ in members}
    for which, table in enumerate(_FLAGS):
        old = {node for (node,) in await session.stored(table, "node_id", nodes)}
        new = rules.flagged(members)[which] | (old - doubted)
        others = await session.fetch("names.flagged_members", list(old - new))
        new |= rules.flagged((node, Spelling(*spelling)) for node, *spelling in others)[which]
        await session.sync(table, map(Flag, old), map(Flag, new))
        changed |= old ^ new
    return changed
