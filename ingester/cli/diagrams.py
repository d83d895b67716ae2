"""The graph as Mermaid, DOT or JSON. Nodes get ids of our own, so users' names appear only as labels."""

import re
from collections.abc import Iterator

from ingester.cli.terminal import printable
from ingester.queries.graph import Node, Side

_LONGEST_LABEL = 200
# Mermaid reads Markdown, HTML, icons and even its own keywords inside quotes. This leaves only words, and the
# marks that join them.
_MERMAID_SYNTAX = re.compile(r"(?<![^\W_])[-._/]|[-._/](?![^\W_])|(?<=www)\.|[^-\w./]", re.IGNORECASE)
# It looks for line breaks, formulas, icons and its own placeholders even after that, so these are parted.
_MERMAID_SEQUENCES = re.compile(r"\\(?=n)|\$(?=\$)|:(?=fa-)|\ufb02(?=°)|¶(?=ß)")
_ZERO_WIDTH_SPACE = "\u200b"


def mermaid(sides: list[Side]) -> Iterator[str]:
    ids = _ids(sides)
    yield "flowchart LR"
    for node, id in ids.items():
        yield f'    {id}["{_mermaid_text(_name(node, sides))}<br>{_mermaid_text(node.namespace)}"]'
    for source, target, how in arrows(sides):
        label = f'|"{_mermaid_text(how)}"|' if how else ""
        yield f"    {ids[source]} -->{label} {ids[target]}"
    yield "    style n0 stroke-width:3px"


def dot(sides: list[Side]) -> Iterator[str]:
    ids = _ids(sides)
    yield from ("digraph lineage {", "    rankdir=LR", "    node [shape=box]")
    for node, id in ids.items():
        yield f'    {id} [label="{_dot_text(_name(node, sides))}\\n{_dot_text(node.namespace)}"]'
    for source, target, how in arrows(sides):
        yield f'    {ids[source]} -> {ids[target]} [label="{_dot_text(how)}"]'
    yield from ("    n0 [penwidth=3]", "}")


def document(sides: list[Side]) -> dict[str, object]:
    found: dict[str, object] = {"start": sides[0].start._asdict()}
    for side in sides:
        edges = []
        for step in side.steps:
            source, target = side.ends(step)
            facts = {name: value for name, value in step._asdict().items() if name not in ("near", "far")}
            edges.append({"source": source._asdict(), "target": target._asdict(), **facts})
        nodes = [
            node._asdict() | {"depth": depth, "dropped_at": side.dropped.get(node)}
            for node, depth in side.depths.items()
        ]
        found[side.direction] = {"nodes": nodes, "edges": edges}
    return found


def arrows(sides: list[Side]) -> list[tuple[Node, Node, str]]:
    """Each once, though the edges of a cycle lie on both sides."""
    return list(dict.fromkeys((*side.ends(step), step.how) for side in sides for step in side.steps))


def _name(node: Node, sides: list[Side]) -> str:
    return f"{node} (dropped)" if any(node in side.dropped for side in sides) else str(node)


def _ids(sides: list[Side]) -> dict[Node, str]:
    ends = (node for side in sides for step in side.steps for node in (step.near, step.far))
    return {node: f"n{number}" for number, node in enumerate(dict.fromkeys([sides[0].start, *ends]))}


def _mermaid_text(text: str) -> str:
    text = _MERMAID_SEQUENCES.sub(lambda found: found[0] + _ZERO_WIDTH_SPACE, _short(text))
    return _MERMAID_SYNTAX.sub(lambda found: f"#{ord(found[0])};", text)


def _dot_text(text: str) -> str:
    return _short(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _short(text: str) -> str:
    text, half = printable(text), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}...{text[-half:]}"
