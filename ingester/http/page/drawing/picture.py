"""From a neighbourhood to cards and wires.

A card is a dataset or a group, and a wire is every edge from one to another. Jobs are written on the cards
and told by the wires: a box for a job would join each of its inputs to each of its outputs.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ingester.http.page.drawing.layout import Box, Layout, Size, lay_out
from ingester.http.page.drawing.text import fitted, told_apart, width
from ingester.http.page.drawing.wires import HEAD, Route, loop, route
from ingester.queries.edges import Edge
from ingester.queries.graph import Node
from ingester.queries.neighbourhood import Group, Neighbourhood, Side, key

ROW, PADDING = 22, 12
MOST_ROWS = 8
NARROWEST, WIDEST = 104, 224
NAME, _NOTE, _FIELD = 13, 11, 12  # font sizes, as in drawing.css
_MARK = 62  # the room that an icon and its word take

Pair = tuple[Node, Node]


class Subject(NamedTuple):
    """What the picture is about, and what is known of its parts."""

    centres: Collection[Node]
    jobs: Collection[Node]  # whose edges stand out
    column: Node | None
    path: Sequence[Edge]  # between columns, on both sides of that one
    marks: Mapping[Node, str]
    job_labels: Mapping[Node, str]
    passed: Collection[Node] = ()  # a filter leaves them in only to join those that match
    tagged: Mapping[Node, list[str]] = {}  # the columns that have a filter's tag


class Card(NamedTuple):
    key: str
    node: Node | None  # or it is a group
    box: Box
    name: str
    note: str
    mark: str | None
    rows: list[str]
    classes: list[str]


class Wire(NamedTuple):
    key: str
    ends: tuple[str, str]
    route: Route
    edges: Sequence[Edge]
    classes: list[str]
    pair: Pair | None = None  # the datasets or columns at its ends


class Picture(NamedTuple):
    size: Size
    cards: list[Card]
    wires: list[Wire]
    handles: list[tuple[Side, float, float]]  # where a side can be expanded

    @property
    def classes(self) -> set[str]:
        return {name for wire in self.wires for name in wire.classes}


class _Text(NamedTuple):
    name: str
    note: str
    mark: str | None = None
    rows: Sequence[str] = ()

    @property
    def size(self) -> Size:
        note = width(self.note, _NOTE) * 0.92 + (_MARK if self.mark else 0)
        wanted = max(width(self.name, NAME), note, *(width(row, _FIELD) for row in self.rows)) + 2 * PADDING
        height = HEAD + ROW * len(self.rows) + (4 if self.rows else 0)
        return Size(min(WIDEST, max(NARROWEST, int(wanted) + 1)), height)

    def card(self, key: str, node: Node | None, box: Box, classes: list[str]) -> Card:
        room = box.width - 2 * PADDING
        note = fitted(self.note, _NOTE * 0.92, room - (_MARK if self.mark else 0))  # it is not bold
        rows = [fitted(row, _FIELD, room) for row in self.rows]
        return Card(key, node, box, fitted(self.name, NAME, room), note, self.mark, rows, classes)


def card_key(node: Node) -> str:
    return f"n{key(dataset_of(node))}"


def group_key(group: Group) -> str:
    return f"g{group.side.key}"


def wire_key(pair: Pair) -> str:
    return f"e{key(*pair)}"


def dataset_of(node: Node) -> Node:
    return Node(node.namespace, node.name)


def by_ends(edges: Sequence[Edge]) -> dict[Pair, list[Edge]]:
    """The steps within one dataset, of which a MERGE gives many, make one loop."""
    found: dict[Pair, list[Edge]] = defaultdict(list)
    for edge in edges:
        own = dataset_of(edge.source)
        found[(own, own) if own == dataset_of(edge.target) else (edge.source, edge.target)].append(edge)
    return found


def draw(shown: Neighbourhood, subject: Subject) -> Picture:
    path = {
        pair: edges
        for pair, edges in by_ends(subject.path).items()
        if set(map(dataset_of, pair)) <= set(shown.nodes)
    }
    fields = _fields(path, subject.column)
    texts = _texts(shown, subject, fields)
    to_groups = [_group_ends(group) for group in shown.groups]
    ends = [(card_key(source), card_key(target)) for source, target in (*shown.edges, *path)]
    layout = lay_out({name: text.size for name, text in texts.items()}, ends + to_groups)

    cards = []
    for node in shown.nodes:
        classes = [subject.marks.get(node), "focus" if node in subject.centres else None]
        if node in subject.passed:
            classes.append("aside")
        elif subject.column:
            classes.append("lit" if node in fields else "aside")
        name = card_key(node)
        cards.append(texts[name].card(name, node, layout.boxes[name], list(filter(None, classes))))
    cards += [
        texts[name].card(name, None, layout.boxes[name], ["group"]) for name in map(group_key, shown.groups)
    ]

    traced = {(dataset_of(source), dataset_of(target)) for source, target in path}
    wires = [Wire("", pair, _route(layout, pair, HEAD / 2, HEAD / 2), (), []) for pair in to_groups]
    for pair, edges in shown.edges.items():
        if pair not in traced:
            look = "aside" if subject.column else "lit" if any(e.job in subject.jobs for e in edges) else None
            wires.append(_wire(layout, fields, pair, edges, [look] if look else []))
    wires += [_wire(layout, fields, pair, edges, ["lit", *_manner(edges)]) for pair, edges in path.items()]
    wires.sort(key=lambda wire: "lit" in wire.classes)

    handles = []
    for side in sorted(shown.unexplored):
        box = layout.boxes[card_key(side.node)]
        handles.append((side, box.x if side.upward else box.right, box.y + HEAD / 2))
    return Picture(layout.size, cards, wires, handles)


def _fields(path: Mapping[Pair, object], column: Node | None) -> dict[Node, list[str]]:
    """The columns of each dataset on the path."""
    found: dict[Node, list[str]] = {}
    for node in [*filter(None, [column]), *(end for pair in path for end in pair)]:
        fields = found.setdefault(dataset_of(node), [])
        if node.field is not None and node.field not in fields:
            fields.append(node.field)
    return found


def _texts(shown: Neighbourhood, subject: Subject, fields: Mapping[Node, list[str]]) -> dict[str, _Text]:
    namesakes = Counter(node.name for node in shown.nodes)
    writers: dict[Node, set[str]] = defaultdict(set)
    for (_, target), edges in shown.edges.items():
        writers[target].update(subject.job_labels[edge.job] for edge in edges if edge.job and edge.is_current)

    room = WIDEST - 2 * PADDING
    names = told_apart(namesakes, NAME, room)
    namespaces = told_apart({node.namespace for node in shown.nodes}, _NOTE * 0.92, room - _MARK)
    texts = {}
    for node in shown.nodes:
        jobs = sorted(writers[node])
        if namesakes[node.name] > 1:
            note = namespaces[node.namespace]
        elif not jobs:
            note = node.namespace
        else:
            note = f"by {jobs[0]}" if len(jobs) == 1 else f"by {len(jobs)} jobs"
        rows = fields.get(node) or subject.tagged.get(node, [])
        if len(rows) > MOST_ROWS:
            rows = [*rows[: MOST_ROWS - 1], f"and {len(rows) - MOST_ROWS + 1:,} more"]
        texts[card_key(node)] = _Text(names[node.name], note, subject.marks.get(node), rows)
    for group in shown.groups:
        texts[group_key(group)] = _Text(f"{len(group.members):,}{'+' * group.cut} more", "Search them")
    return texts


def _group_ends(group: Group) -> tuple[str, str]:
    ends = (group_key(group), card_key(group.side.node))
    return ends if group.side.upward else (ends[1], ends[0])


def _manner(edges: Sequence[Edge]) -> list[str]:
    """A step is indirect only if no value passes, and masked only if every value that passes is."""
    direct = [edge for edge in edges if edge.type != "INDIRECT" and edge.target.field is not None]
    masked = all(edge.masking for edge in direct or edges)
    return ["direct" if direct else "indirect", *(["masked"] if masked else [])]


def _wire(
    layout: Layout, fields: Mapping[Node, list[str]], pair: Pair, edges: Sequence[Edge], classes: list[str]
) -> Wire:
    def port(node: Node) -> float:
        if node.field is None:
            return HEAD / 2
        return HEAD + ROW * (min(fields[dataset_of(node)].index(node.field), MOST_ROWS - 1) + 0.5) + 1

    ends = (card_key(pair[0]), card_key(pair[1]))
    old = [] if any(edge.is_current for edge in edges) else ["old"]
    return Wire(wire_key(pair), ends, _route(layout, ends, *map(port, pair)), edges, classes + old, pair)


def _route(layout: Layout, ends: tuple[str, str], leaves: float, arrives: float) -> Route:
    source, target = (layout.boxes[end] for end in ends)
    if ends[0] == ends[1]:
        return loop(source)
    return route(source, leaves, layout.lanes[ends], target, arrives)
