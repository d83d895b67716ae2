"""The edges that a site hides, and those that it adds."""

from collections.abc import Container, Mapping
from typing import NamedTuple

from ingester.rules.basics import NIL, Id, Time, id_of
from ingester.rules.versions import Output, Source, SourceFacets, Version

SITE = "site"  # the evidence of an added edge
SITE_JOB: Id = b"\xff" * 16  # and its `job_node`; the twin of `store.site_id`


class Hidden(NamedTuple):
    nodes: frozenset[Id]
    jobs: Container[Id]
    sources: Mapping[Id, frozenset[Id]]  # of each node, by a false edge


def without_hidden(version: Version, source_facets: SourceFacets, hidden: Hidden) -> Version:
    """It keeps its writes, and loses its edges from, to and by what is hidden."""
    source_sets, column_sets, outputs = {}, {}, []
    thinned: dict[tuple[Id, frozenset[Id]], Id | None] = {}  # a wide run's outputs share one set
    for output in version.outputs:
        if output.job_id in hidden.jobs or output.node_id in hidden.nodes:
            outputs.append(output._replace(source_set=None, column_set=None))
            continue
        false = hidden.sources.get(output.node_id, frozenset())
        if set_id := output.source_set:
            if (set_id, false) not in thinned:
                kept = [
                    each
                    for each in version.source_sets[set_id]
                    if each.source_node not in false and each.source_node not in hidden.nodes
                ]
                if new_id := thinned.setdefault((set_id, false), id_of(kept) if kept else None):
                    source_sets[new_id] = kept
            output = output._replace(source_set=thinned[set_id, false])
        if set_id := output.column_set:
            columns = version.column_sets[set_id]
            read = {
                s.source_node
                for id in columns.facet_ids
                for s in source_facets[id, columns.target_id].sources
            }
            if left_out := frozenset(read & false | read & hidden.nodes):
                set_id = id_of(set_id, sorted(left_out)) if read - left_out or output.is_rename else None
            if set_id:
                column_sets[set_id] = columns._replace(hidden=left_out)
            output = output._replace(column_set=set_id)
        outputs.append(output)
    if outputs == version.outputs:
        return version

    id = id_of(version.id, outputs)
    for place, output in enumerate(outputs):
        outputs[place] = output = output._replace(version_id=id)
        if output.is_rename and output.column_set:  # such a set is shared with no other output
            column_sets[own := id_of(id, output.target_id)] = column_sets.pop(output.column_set)
            outputs[place] = output._replace(column_set=own)
    return version._replace(id=id, outputs=outputs, source_sets=source_sets, column_sets=column_sets)


def added(source: Id, target: Id, at: Time) -> tuple[Output, Source]:
    """An edge between nodes, as an output of no job that has no runs, writes nothing and never ends."""
    member = Source(source, SITE, source)
    flags = {name: False for name, kind in Output.__annotations__.items() if kind is bool}
    output = Output._make(map((flags | Output._field_defaults).get, Output._fields))
    return output._replace(
        version_id=id_of(SITE, source, target),
        target_id=target,
        node_id=target,
        job_id=NIL,
        job_node=SITE_JOB,
        source_set=id_of([member]),
        first_seen=at,
        last_seen=at,
        is_current=True,
    ), member
