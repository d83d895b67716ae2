"""Draws one side of the graph in the terminal, so that it stays readable whatever its shape."""

from collections import defaultdict, deque
from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from rich.text import Text

from ingester.cli.terminal import out, printable
from ingester.queries.graph import Node, Side, Step

_MOST_BRANCHES = 20
_MOST_LINES = 150
_MOST_LEVELS = 10  # a deeper branch goes on at the margin
_MOST_JOBS = 3
_GUIDES, _PLAIN_GUIDES = ("├── ", "└── ", "│   "), ("|-- ", "`-- ", "|   ")


@dataclass(eq=False)
class _Branch:
    node: Node
    parent: "_Branch | None" = None
    steps: list[Step] = field(default_factory=list)  # from the parent: one for each job
    branches: list["_Branch"] = field(default_factory=list)
    note: str = ""
    left_out: int = 0


def print_tree(side: Side, *, everything: bool = False) -> None:
    root, shown = _grow(side, everything)
    depths = side.depths
    heading = f"{side.direction.capitalize()}: {f'{len(depths):,}' if depths else 'none'}"
    if left_out := len(depths.keys() - shown):
        heading += f", of which {left_out:,} are left out; --all shows them"
    out.print(heading, style="bold", soft_wrap=True)
    for line in _lines(root, side.dropped):
        out.print(line, soft_wrap=True)


def shown_nodes(side: Side) -> set[Node]:
    """Those that `print_tree` shows, and so needs the edges of."""
    return _grow(side, everything=False)[1]


def named(node: Node, with_namespace: bool = True) -> Text:
    text = Text(printable(node.name))
    if node.field is not None:
        text.append(f".{printable(node.field)}", "green")
    if with_namespace:
        text.append(f"  {printable(node.namespace)}", "dim")
    return text


def _grow(side: Side, everything: bool) -> tuple[_Branch, set[Node]]:
    """Level by level, so that a node branches once, nearest to the start, and the farthest are left out."""
    onward: dict[Node, dict[Node, list[Step]]] = defaultdict(lambda: defaultdict(list))
    for step in side.steps:
        onward[step.near][step.far].append(step)

    root = _Branch(side.start)
    shown, waiting, lines = {side.start}, deque([root]), 0
    while waiting:
        here = waiting.popleft()
        ways = list(onward[here.node].items())
        if not everything and ways and lines >= _MOST_LINES:
            here.note = f"{len(ways):,} more beyond"
            continue
        if not everything and len(ways) > _MOST_BRANCHES + 1:
            ways.sort(key=lambda way: way[0] in shown)
            ways, here.left_out = ways[:_MOST_BRANCHES], len(ways) - _MOST_BRANCHES
        for node, steps in ways:
            here.branches.append(branch := _Branch(node, here, steps))
            if node in shown:
                branch.note = "cycle" if _descends_from(here, node) else "repeated"
            else:
                shown.add(node)
                waiting.append(branch)
        lines += len(ways)
    return root, shown


def _descends_from(branch: _Branch | None, node: Node) -> bool:
    while branch and branch.node != node:
        branch = branch.parent
    return branch is not None


def _lines(root: _Branch, dropped: Container[Node]) -> Iterator[Text]:
    fork, last_fork, stem = _GUIDES if out.encoding.startswith("utf") else _PLAIN_GUIDES
    tops = deque([(root, 0)])

    def below(branch: _Branch, indent: str, depth: int) -> Iterator[Text]:
        for each in branch.branches:
            last = each is branch.branches[-1] and not branch.left_out
            goes_on = bool(each.branches) and depth % _MOST_LEVELS == 0
            note = "continued below" if goes_on else each.note
            yield Text.assemble(
                (indent + (last_fork if last else fork), "dim"), _label(each, branch, note, dropped)
            )
            if goes_on:
                tops.append((each, depth))
            else:
                yield from below(each, indent + ("    " if last else stem), depth + 1)
        if branch.left_out:
            yield Text(f"{indent}{last_fork}and {branch.left_out:,} more", "dim")

    while tops:
        top, depth = tops.popleft()
        if depth:
            yield Text()
        yield _label(top, None, f"continued from depth {depth}" if depth else "", dropped)
        yield from below(top, "", depth + 1)


def _label(branch: _Branch, parent: _Branch | None, note: str, dropped: Container[Node]) -> Text:
    """The namespace is given where it changes."""
    label = named(branch.node, not parent or parent.node.namespace != branch.node.namespace)
    if branch.node in dropped:
        label.append("  [dropped]", "red")
    # A way that the same job or application still takes is not old.
    current = {step.how for step in branch.steps if step.is_current}
    steps = [
        step for step in branch.steps if step.is_current or step._replace(is_current=True).how not in current
    ]
    steps.sort(key=lambda step: not step.is_current)
    if parent and (ways := list(dict.fromkeys(step.how for step in steps if step.how))):
        more = f" and {len(ways) - _MOST_JOBS:,} more" if len(ways) > _MOST_JOBS else ""
        label.append(f"  via {printable(', '.join(ways[:_MOST_JOBS]))}{more}", "cyan" if current else "dim")
    if note:
        label.append(f"  [{note}]", "yellow")
    return label
