"""What stands beside the graph: the selected dataset, edge or group, else what the graph is about."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from ingester.http.page.addresses import View
from ingester.http.page.drawing.picture import Picture, Wire, card_key, group_key
from ingester.queries import glances
from ingester.queries.datasets import dataset_fields
from ingester.queries.graph import Node
from ingester.queries.neighbourhood import Group, Neighbourhood, Side, key
from ingester.queries.particulars import with_columns_of_edges
from ingester.queries.pool import Snapshot
from ingester.queries.states import State, states

_MOST_COLUMNS, _MOST_MEMBERS = 200, 40

Panel = dict[str, Any]  # the values of the template in `panels/` that `kind` names


class About(NamedTuple):
    node: Node
    description: str | None
    state: State
    columns: Sequence[tuple[str, str | None]]


def chosen_dataset(view: View, shown: Neighbourhood) -> Node | None:
    """A selection that is no longer in the picture falls back to the centre."""
    for node in shown.nodes:
        if card_key(node) == view.selected:
            return node
    return view.subject if view.of_dataset else None


async def about(reading: Snapshot, node: Node, as_of: datetime | None) -> About:
    fields = await with_columns_of_edges(reading, node, await dataset_fields(reading, node, as_of), as_of)
    columns = [(each.field, each.type) for each in fields]
    state = (await states(reading, [node], as_of))[node]
    return About(node, await glances.description(reading, node), state, columns)


def panel(view: View, shown: Neighbourhood, picture: Picture, dataset: About | None) -> Panel:
    for group in shown.groups:
        if group_key(group) == view.selected:
            return _group(view, group)
    wires = [wire for wire in picture.wires if wire.edges]
    for wire in wires:
        if wire.key == view.selected:
            edges = sorted(wire.edges, key=lambda edge: not edge.is_current)
            return {"kind": "wire", "edges": edges, "ends": wire.ends, "pair": wire.pair}
    if dataset:
        return _dataset(view, shown, wires, dataset)
    return _job(wires) if view.of_job else _schema(view, picture)


def _holds(view: View, *texts: str) -> bool:
    wanted = (view.find or "").strip().casefold()
    return any(wanted in text.casefold() for text in texts)


def _group(view: View, group: Group) -> Panel:
    found = [node for node in group.members if _holds(view, node.name, node.namespace)]
    listed = [(key(node), node) for node in found[:_MOST_MEMBERS]]
    return {"kind": "group", "group": group, "found": listed, "matching": len(found)}


def _dataset(view: View, shown: Neighbourhood, wires: list[Wire], dataset: About) -> Panel:
    own = card_key(dataset.node)
    sides = [Side(dataset.node, upward) for upward in (True, False)]
    return {
        "kind": "dataset",
        "key": own,
        "node": dataset.node,
        "description": dataset.description,
        "state": dataset.state,
        "columns": [column for column in dataset.columns if _holds(view, column[0])][:_MOST_COLUMNS],
        "column_count": len(dataset.columns),
        "wires": {upward: [wire for wire in wires if wire.ends[upward] == own] for upward in (True, False)},
        # A side that the walk never came to may have edges too.
        "sides": {
            side.upward: side
            for side in sides
            if side in shown.unexplored or side not in shown.read or side.key in view.expanded
        },
    }


def _job(wires: list[Wire]) -> Panel:
    own = [wire for wire in wires if "lit" in wire.classes]
    return {
        "kind": "job",
        "reads": list({wire.ends[0]: wire for wire in own}.values()),
        "writes": list({wire.ends[1]: wire for wire in own}.values()),
    }


def _schema(view: View, picture: Picture) -> Panel:
    """Its datasets, those in trouble first."""
    own = [card for card in picture.cards if card.node and "focus" in card.classes]
    own.sort(key=lambda card: card.mark not in ("failed", "stale", "late"))
    return {
        "kind": "schema",
        "count": len(own),
        "cards": [c for c in own if c.node and _holds(view, c.node.name)],
    }
