"""Typed values from standard facets. To support another, add a function here and read it in a view.

Each function gets a facet's body and a set to add warnings to. It raises `WrongShape`, mostly through the
helpers in `shapes`, if the body is not what the specification describes. Its result is `store.facets.normal`.
"""

from ingester.events.normalise import datasets, edges, jobs, quality, runs
from ingester.events.normalise.registry import NORMALISERS, Normal

__all__ = ["NORMALISERS", "Normal", "datasets", "edges", "jobs", "quality", "runs"]
