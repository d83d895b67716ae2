"""Holds a database against the model."""

from collections import Counter

from tests.store.relations.model import RELATIONS
from tests.support.store import ARRIVAL_COLUMNS

# A rhythm is an estimate, which the simulation in `benchmarks/incidents` judges.
UNMODELLED = (*ARRIVAL_COLUMNS, "expected_by")


async def assert_as_modelled(store, history, relations=RELATIONS):
    for name in relations:
        stored = Counter(_frozen(row) for row in await store.rows(f"SELECT * FROM lineage.{name}"))
        modelled = Counter(_frozen(row) for row in RELATIONS[name](history))
        extra, missing = list(stored - modelled), list(modelled - stored)
        assert stored == modelled, f"lineage.{name}\nextra: {extra}\nmissing: {missing}"


def _frozen(value):
    if isinstance(value, dict):
        return tuple((key, _frozen(value[key])) for key in sorted(value) if key not in UNMODELLED)
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
