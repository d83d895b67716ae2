"""Which names are one node, and what it is called.

All spellings of a name share a *key*. The *base* of a partition or glob is the key of the folder above it,
and that of any other name is its key. Each base has a *label*. Symlinks lead from a key to a base, and on
from there. The last is the key's *owner*, whose label is the canonical name of all that have the key.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from ingester import producers
from ingester.model import ids
from ingester.model.merge.quoting import last_part
from ingester.rules.basics import Id, grouped, hashed

# Why a base may own a key. Only the lowest rank that the key has counts.
TABLE = 1  # it is a TABLE alias of the key
LOCATION = 2  # it has the key as its LOCATION
FOLDER = 3  # it has a partition of the key, in either way
PLACE = 4  # the link's owner is the key's own LOCATION, which may know the same table by another name
# No reason to own a key: the link's owner stands for a warehouse that has a table of this name.
WAREHOUSE = 5
STOOD_IN = LOCATION, FOLDER  # the ranks whose owner is that of `stand_in`


class Spelling(NamedTuple):
    """What `store.spell` makes of a name that was sent, and what its latest facets declare."""

    dataset_id: Id
    key: Id
    base: Id
    ruled_id: Id
    rule: int | None
    rooted: bool
    temporary: bool
    case_sensitive: bool
    ruled_namespace: str
    ruled_name: str
    normal_namespace: str
    normal_name: str
    is_path: bool = False
    ignore_symlinks: bool = False
    is_declared_temporary: bool = False
    warehouse: Id | None = None


class Symlink(NamedTuple):
    dataset: Spelling
    alias: Spelling
    type: str  # TABLE or LOCATION


class Label(NamedTuple):
    node_id: Id
    namespace: str
    name: str
    is_synthetic: bool  # no spelling of the base is this name
    normal_namespace: str


class Link(NamedTuple):
    """A symlink between `dataset_id` and `alias_id` proposes an owner for a key."""

    dataset_id: Id
    alias_id: Id
    rank: int
    key: Id
    source_key: Id  # that of `dataset_id`
    owner: Id


class Candidates(NamedTuple):
    """The owners that a key's links of the lowest rank propose. Past TABLE, any two stand for all."""

    key: Id
    base: Id
    rank: int | None
    owners: Collection[Id]


class Resolved(NamedTuple):
    key: Id
    owner: Id
    node_id: Id


class JobNode(NamedTuple):
    job_id: Id
    node_id: Id
    namespace: str
    name: str


def name_id(namespace: str, name: str) -> Id:
    return bytes.fromhex(ids.name_id(namespace, name))


def label_of(spellings: Collection[Spelling]) -> Label:
    """The name of a base: its only spelling after the site's rules, or else the normal form.

    Three spellings are enough: the least and greatest by (rooted, ruled_id), and the one that is the label.
    """
    last = max(spellings, key=lambda each: (each.rooted, each.ruled_id))
    if all(each.ruled_id == last.ruled_id for each in spellings):
        id, namespace, name = last.ruled_id, last.ruled_namespace, last.ruled_name
    else:
        namespace, name = last.normal_namespace, last.normal_name
        id = name_id(namespace, name)
    if any(each.dataset_id == id for each in spellings):
        return Label(id, namespace, name, False, last.normal_namespace)
    # As `store.synthetic_id`. No worker writes a row with this id, so the projector never waits for one.
    return Label(hashed(b"\xff" + id), namespace, name, True, last.normal_namespace)


def symlink(dataset: Spelling, alias: Spelling, type: str) -> Symlink | None:
    """What one that was sent means. None if it joins nothing."""
    if type not in ("TABLE", "LOCATION") or any(map(_joins_nothing, (dataset, alias))):
        return None
    return Symlink(dataset, alias, "LOCATION" if alias.is_path and not dataset.is_path else type)


def _joins_nothing(end: Spelling) -> bool:
    return end.ignore_symlinks or producers.is_local_name(end.normal_namespace, end.ruled_name)


def warehouse_links(symlinks: Iterable[Symlink]) -> list[Link]:
    return [
        Link(dataset.dataset_id, alias.dataset_id, WAREHOUSE, alias.base, dataset.key, dataset.warehouse)
        for dataset, alias, type in symlinks
        if type == "TABLE" and dataset.warehouse
    ]


def links_of(symlinks: Collection[Symlink], contested: Collection[Id] = ()) -> Iterator[Link]:
    """What symlinks propose. For a LOCATION or FOLDER, `stand_in` has the last word on the owner.

    A `contested` alias is the name of a table in several warehouses, and all its symlinks must be given. It
    joins only the datasets of each warehouse, under the least of their own names.
    """
    rivals = (each for each in symlinks if each.type == "TABLE" and each.alias.base in contested)
    least = {
        (alias.base, dataset.warehouse): dataset.base
        for dataset, alias, _ in sorted(rivals, key=lambda each: _normal(each.dataset), reverse=True)
    }
    for dataset, alias, type in symlinks:
        proposed = []
        if type == "LOCATION":
            proposed.append((LOCATION, alias.key, dataset.base))
            if not dataset.is_path and dataset.key == dataset.base:
                proposed.append((PLACE, dataset.key, alias.key))
        elif alias.base not in contested:
            proposed.append((TABLE, dataset.key, alias.base))
            if dataset.is_path and (path := producers.real_path(dataset.normal_name, alias.normal_namespace)):
                proposed.append((TABLE, alias.key, name_id(dataset.normal_namespace, path.lstrip("/"))))
        elif dataset.warehouse:
            proposed.append((TABLE, dataset.key, least[alias.base, dataset.warehouse]))
        place = alias if type == "LOCATION" else dataset
        if place.key != place.base:
            proposed.append((FOLDER, place.base, dataset.base))
        for rank, key, owner in proposed:
            yield Link(dataset.dataset_id, alias.dataset_id, rank, key, dataset.key, owner)


def _normal(spelling: Spelling) -> tuple[str, str]:
    return spelling.normal_namespace, spelling.normal_name.removeprefix("/" * spelling.rooted)


def stand_in(source: Candidates, labels: Mapping[Id, Label]) -> Id:
    """The owner that a key proposes for its locations and folders: its table, or else its base."""
    return (source.rank == TABLE and _owner(source, labels)) or source.base


def resolve(key: Id, known: Mapping[Id, Candidates], labels: Mapping[Id, Label]) -> Resolved:
    """Follows a chain of symlinks to its end. Where that is a ring, its least name is the owner."""
    passed: dict[Id, int] = {}
    at = key
    while at not in passed:
        passed[at] = len(passed)
        at = _next(known[at], known, labels)
    owner = _least(list(passed)[passed[at] :], labels) or at
    return Resolved(key, owner, labels[owner].node_id)


def _next(own: Candidates, known: Mapping[Id, Candidates], labels: Mapping[Id, Label]) -> Id:
    """A partition's symlinks come before its folder's, so two tables in partitions of one folder stay two."""
    owner = _owner(own, labels) if own.rank != PLACE else _namesake(own, known, labels)
    return owner or own.base


def _namesake(own: Candidates, known: Mapping[Id, Candidates], labels: Mapping[Id, Label]) -> Id | None:
    """The table of its only location, if that is this table in another catalog. Tables can share a folder."""
    location = known.get(min(own.owners)) if len(set(own.owners)) == 1 else None
    if not location or location.rank != TABLE or not (table := _owner(location, labels)):
        return None
    one, other = labels[own.base], labels[table]
    is_same = one.normal_namespace != other.normal_namespace and last_part(one.name) == last_part(other.name)
    return table if is_same else None


def _owner(candidates: Candidates, labels: Mapping[Id, Label]) -> Id | None:
    """The least table. A location that several datasets share has no owner."""
    if candidates.rank != TABLE and len(set(candidates.owners)) > 1:
        return None
    return _least(candidates.owners, labels)


def _least(bases: Iterable[Id], labels: Mapping[Id, Label]) -> Id | None:
    known = (each for each in bases if each in labels)
    return min(known, key=lambda each: (labels[each].namespace, labels[each].name, each), default=None)


def resolve_all(
    spellings: Collection[Spelling], symlinks: Collection[Symlink]
) -> tuple[dict[Id, Label], list[Link], dict[Id, Resolved]]:
    """From scratch, given every name and symlink: the label of each base, the links, and each key's owner."""
    labels = {base: label_of(own) for base, own in grouped(spellings, lambda each: each.base).items()}
    bases = {key: each.base for each in spellings for key in (each.key, each.base)}

    def candidates(links: Iterable[Link]) -> dict[Id, Candidates]:
        found = {key: Candidates(key, base, None, ()) for key, base in bases.items()}
        for key, own in grouped(links, lambda each: each.key).items():
            rank = min(each.rank for each in own)
            owners = {each.owner for each in own if each.rank == rank}
            found[key] = Candidates(key, bases[key], rank, [*owners][: None if rank == TABLE else 2])
        return found

    proposed = warehouse_links(symlinks)
    by_table = grouped(proposed, lambda each: each.key)
    contested = {base for base, own in by_table.items() if len({each.owner for each in own}) > 1}
    links = list(links_of(symlinks, contested))
    tables = candidates(each for each in links if each.rank == TABLE)
    links = [
        each._replace(owner=stand_in(tables[each.source_key], labels)) if each.rank in STOOD_IN else each
        for each in links
    ]
    known = candidates(links)
    return labels, [*proposed, *links], {key: resolve(key, known, labels) for key in known}


def flagged(members: Iterable[tuple[Id, Spelling]]) -> tuple[set[Id], set[Id]]:
    """The temporary and the case-sensitive nodes, given members with their nodes. One member is enough."""
    temporary, case_sensitive = set(), set()
    for node, each in members:
        if each.temporary or each.is_declared_temporary:
            temporary.add(node)
        if each.case_sensitive:
            case_sensitive.add(node)
    return temporary, case_sensitive


def job_nodes(ruled: Iterable[tuple[Id, str, str]]) -> list[JobNode]:
    """Takes jobs with the names that a site's rules give them. Jobs have no other spellings."""
    nodes = (JobNode(id, name_id(namespace, name), namespace, name) for id, namespace, name in ruled)
    return [each for each in nodes if each.node_id != each.job_id]
