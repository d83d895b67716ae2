"""Loads the stored failures that a change may bear on.

That is all of a small tree. One application may gather failures for months, so of a large tree it is only
some branches. They need to know no more of the others than that a real failure stands there. So one such
failure, the *witness*, is loaded with its branch.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from ingester.projector import tables
from ingester.projector.queue import Work
from ingester.projector.session import Session
from ingester.projector.tables import FailedDescendants
from ingester.rules.basics import Id
from ingester.rules.failures import Failure, Trees
from ingester.rules.outcomes import Run

_SMALL_TREE = 100  # failures


@dataclass
class Stored:
    failures: dict[tuple[Id, Id], Failure] = field(default_factory=dict)
    counts: list[FailedDescendants] = field(default_factory=list)
    witnesses: dict[Id, Id] = field(default_factory=dict)  # by root, where only some branches are loaded


async def with_ancestors(session: Session, ids: Iterable[Id]) -> dict[Id, Run]:
    return {each.id: each for each in await session.rows(Run, "failures.with_ancestors", list(ids))}


async def load(
    session: Session, work: Work, ids: Collection[Id], runs: dict[Id, Run], in_full: Collection[Id]
) -> Stored:
    """`runs` has those of `ids` that fail, with their ancestors, and gains those of the other failures."""
    stored, in_hand = Stored(), set(ids)
    seen: set[Id] = set()
    asked = {*ids, *runs, *filter(None, (each.parent_id for each in runs.values()))}
    while asked:
        roots = dict(map(tuple, await session.fetch("trees.roots", list(asked), _SMALL_TREE)))
        failures, witnessed = [], set()
        for root in sorted(id for id, is_large in roots.items() if is_large and id not in seen):
            if root in work.runs or root in work.rechecked or root in in_full:
                continue
            for branches, witness in await session.fetch("trees.branches", list({*work.trees, *runs}), root):
                failures += await session.rows(Failure, "trees.failures", branches, root)
                stored.counts += await session.rows(FailedDescendants, "trees.counts", branches, root)
                stored.witnesses[root] = witness
                witnessed.add(root)
        failures += await session.stored(tables.FAILED_RUNS, "root_id", roots.keys() - witnessed - seen)
        stored.counts += await session.stored(
            tables.FAILED_DESCENDANTS, "root_id", asked.union(roots) - witnessed - seen
        )
        stored.failures |= {each[:2]: each for each in failures}
        seen |= asked.union(roots)

        others = {each.run_id for each in failures} - in_hand
        runs |= await with_ancestors(session, others - runs.keys())
        asked = set(map(Trees(runs, {}).top, others)) - seen  # where those have moved to another tree
    return stored
