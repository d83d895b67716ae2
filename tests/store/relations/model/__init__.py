"""What schema `lineage` must hold for a set of events, worked out in the plainest way.

It follows the documented rules and shares no code with the ingester. One function models each relation.
"""

from tests.store.relations.model import core, edges, facets, fields, graph, lists
from tests.store.relations.model.history import RELATIONS, History

__all__ = ["RELATIONS", "History", "core", "edges", "facets", "fields", "graph", "lists"]
