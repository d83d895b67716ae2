"""What a plan may take for a table's columns. Those of a table with no typed schema come from other plans."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ingester.rules.basics import Id
from ingester.rules.columns import Edge
from ingester.rules.sql.tracing import Schema, Traced


class Known(NamedTuple):
    """What producers have sent of a node."""

    typed: list[str] | None  # the fields of its schema, if that has types
    others: list[str]  # else those that any schema or current column lineage names
    writers: int  # its current outputs


def sent_schema(known: Known) -> Schema:
    fields = known.typed or sorted(known.others)
    structs = set(fields)
    top = (each for each in fields if "." not in each or each.partition(".")[0] not in structs)
    return Schema(tuple(dict.fromkeys(top)), bool(known.typed))


def with_traced(known: Known, written: Collection[tuple[Sequence[str], bool]]) -> Schema:
    """`written` has the fields of each of its current plans, and whether that creates it with just those."""
    sent = sent_schema(known)
    if sent.is_complete:
        return sent
    lists = {tuple(fields) for fields, _ in written}
    if len(lists) == 1 and len(written) == known.writers and all(is_complete for _, is_complete in written):
        return Schema(lists.pop(), True)
    traced = {each.lower(): each for fields in sorted(lists) for each in fields}
    return Schema(tuple(sorted((traced | {each.lower(): each for each in sent.fields}).values())))


def edges_of(traced: Traced, sent_ids: Mapping[Id, Id]) -> list[Edge]:
    return [
        Edge(sent_ids[node], node, field, target, kind, way.step.name, way.masks, False, True)
        for target, (node, field, way) in traced.edges
        for kind in ["DIRECT" if way.step.is_direct else "INDIRECT"]
    ]


def sources_first(sources: Mapping[Id, Collection[Id]]) -> Iterator[list[Id]]:
    """The keys, each cycle as one group, after those that feed them. Tarjan's algorithm, as a loop."""
    lowest: dict[Id, float] = {}
    open_nodes: list[Id] = []
    for root in sources:
        path = [] if root in lowest else [(root, iter(sources[root]), 0)]
        while path:
            node, ahead, place = path[-1]
            if node not in lowest:
                lowest[node] = place
                open_nodes.append(node)
            if new := next((each for each in ahead if each in sources and each not in lowest), None):
                path.append((new, iter(sources[new]), len(open_nodes)))
                continue
            path.pop()
            lowest[node] = min(lowest[each] for each in (node, *sources[node]) if each in sources)
            if lowest[node] == place:
                yield (group := open_nodes[place:])
                lowest.update(dict.fromkeys(group, float("inf")))
                del open_nodes[place:]
