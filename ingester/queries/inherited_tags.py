"""Where the tags of columns end up."""

from msgspec import Struct

from ingester.queries.graph import Node
from ingester.queries.pool import Snapshot, sql


class InheritedTag(Struct):
    """A column that has the value of a tagged one. It is `masked` if every path hides that value."""

    namespace: str
    name: str
    field: str
    key: str
    value: str | None
    source_namespace: str
    source_name: str
    source_field: str
    masked: bool


async def inherited_tags(
    snapshot: Snapshot, tag: str | None = None, dataset: Node | None = None
) -> list[InheritedTag]:
    """`tag` is a key, or `key=value`."""
    namespace, name = dataset[:2] if dataset else (None, None)
    return await snapshot.rows(InheritedTag, sql("inherited_tags"), tag, namespace, name)


async def described(snapshot: Snapshot, tag: str) -> dict[Node, str]:
    """Each column that inherits a tag, with how. Those that have a value in the clear come first."""
    found: dict[Node, list[InheritedTag]] = {}
    for each in sorted(await inherited_tags(snapshot, tag), key=lambda each: each.masked):
        found.setdefault(Node(each.namespace, each.name, each.field), []).append(each)
    return {column: _description(*own) for column, own in found.items()}


def _description(first: InheritedTag, *others: InheritedTag) -> str:
    tag, more = "=".join(filter(None, [first.key, first.value])), f" and {len(others)} more" * bool(others)
    how = "masked" if first.masked else "not masked"
    return f"Inherits {tag}, {how}, from {first.source_name}.{first.source_field}{more}"
