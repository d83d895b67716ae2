"""The twins of the projector's tables in `annotation_tables.sql`."""

from typing import NamedTuple

from ingester.projector.session import Table
from ingester.rules.annotations import Annotated
from ingester.rules.basics import Id


class HiddenEdge(NamedTuple):
    target_node: Id
    source_node: Id


ANNOTATED = Table("annotated", Annotated, key=2)
HIDDEN_EDGES = Table("hidden_edges", HiddenEdge, key=2)
