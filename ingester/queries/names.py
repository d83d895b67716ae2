"""The names of a dataset, and the rules that join them."""

from typing import NamedTuple

from ingester.model.name_rules import Rule
from ingester.queries.pool import Snapshot, sql


class Spelling(NamedTuple):
    """A name that was sent, and why it is this dataset's. `rule` counts the `[[dataset]]` rules from 1."""

    namespace: str
    name: str
    evidence: list[str]
    rule: int | None


async def spellings(snapshot: Snapshot, namespace: str, name: str, most: int | None = None) -> list[Spelling]:
    return await snapshot.rows(Spelling, sql("spellings"), namespace, name, most)


async def rules_in_force(snapshot: Snapshot) -> list[Rule]:
    return await snapshot.rows(Rule, sql("name_rules"))
