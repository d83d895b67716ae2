"""Which outputs take their columns from SQL. Runs with the same plans are one job version."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ingester.rules.basics import Id, grouped, id_of
from ingester.rules.sql import binding, outline
from ingester.rules.versions import Output, Use, Version


class OutputPlan(NamedTuple):
    target_id: Id
    node_id: Id
    plan: bytes
    sources: list[tuple[Id, Id]]  # each node, and a name of it that the run read
    only_checks: bool


class Planned(NamedTuple):
    version: Version
    plans: list[OutputPlan]


def outputs_to_trace(version: Version) -> list[Output]:
    """Those that it wrote from a source and sent no columns for. One that wraps a run leaves that to it.

    Column edges with no types may lack joins, filters and `*`, so they are checked against the SQL.
    """
    untyped = {id for id, each in version.column_sets.items() if each.is_untyped}
    return [
        each
        for each in version.outputs
        if each.column_set is None or each.column_set in untyped
        if each.source_set and each.is_write and each.is_listed and not (each.is_test or each.wraps)
    ]


def planned(
    version: Version, own: outline.Outline | None, below: Sequence[outline.Outline], names: Mapping[Id, str]
) -> Planned:
    """`names` has those of its datasets, and of their nodes."""
    outputs = _names((use for use in version.listed if use.is_output), names)
    found = []
    for set_id, own_outputs in grouped(
        outputs_to_trace(version), lambda each: each.source_set or b""
    ).items():
        paired = {each.source_node for each in version.source_sets[set_id]}
        inputs = [use for use in version.listed if not use.is_output and use.node_id in paired]
        plans = binding.plans(own, below, _names(inputs, names), outputs)
        read = {use.node_id: use.dataset_id for use in reversed(inputs)}
        for each in own_outputs:
            if inputs and (plan := plans.get(each.node_id)):
                traced = each.target_id, each.node_id, outline.encode(plan), sorted(read.items())
                found.append(OutputPlan(*traced, only_checks=each.column_set is not None))
    if not found:
        return Planned(version, [])
    id = id_of(version.id, found)
    return Planned(
        version._replace(id=id, outputs=[each._replace(version_id=id) for each in version.outputs]), found
    )


def _names(uses: Iterable[Use], names: Mapping[Id, str]) -> binding.Names:
    return {
        node: {names[id] for use in own for id in (use.dataset_id, node) if id in names}
        for node, own in grouped(uses, lambda use: use.node_id).items()
    }
