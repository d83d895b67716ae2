"""Which edges one run gives. Runs of a job that give the same are one job version."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from ingester.model import flags
from ingester.model.merge.readings import Inputs
from ingester.rules.basics import NIL, Id, Time, hashed, id_of
from ingester.rules.jobs import TEST, Job

STATED, RENAME, INPUTS, COLUMNS = "lineage", "rename", "inputs", "column_lineage"


class Use(NamedTuple):
    """What a run did with a dataset."""

    is_output: bool
    dataset_id: Id
    node_id: Id
    flags: int
    source_facets: tuple[Id, ...]  # the facets that name its sources
    has_count: bool


class Source(NamedTuple):
    source_id: Id
    evidence: str
    source_node: Id


class SourceFacet(NamedTuple):
    """What one facet says of one dataset."""

    id: Id
    content_id: Id
    is_stated: bool  # it is a `lineage` facet
    sources: list[Source]
    has_columns: bool = True
    is_untyped: bool = False  # no edge has a type, as from parsers that leave out joins and filters
    meant: tuple[tuple[Id, Source], ...] = ()  # the input that each short name in it stands for


SourceFacets = Mapping[tuple[Id, Id], SourceFacet]  # by the facet and the dataset
Routes = Mapping[Id, frozenset[Id]]  # the inputs of each output that not all of them feed


class Output(NamedTuple):
    """A dataset that a job version changes."""

    version_id: Id
    target_id: Id
    node_id: Id
    job_id: Id
    job_node: Id
    is_test: bool
    is_stream: bool
    is_listed: bool  # among the outputs, and not only named by a facet
    is_write: bool
    is_bare_create: bool  # it has no source, which is how CREATE TABLE IF NOT EXISTS is reported
    is_drop: bool
    is_rename: bool
    wraps: bool  # a run beside it may report the same write
    is_alive: bool  # it shows that the dataset exists
    replaces: bool  # the whole dataset, from some source
    is_stated: bool  # a `lineage` facet gives its sources
    has_source_facets: bool
    is_sourced: bool  # it can speak for a run above it
    is_delegated: bool  # a run below speaks for it
    has_count: bool
    source_set: Id | None
    column_set: Id | None
    # The rest depends on the version's runs, and on other versions.
    columns_from: Id | None = None  # the version whose column edges it keeps, having sent none
    first_seen: Time = 0
    last_seen: Time = 0
    completed_at: Time | None = None
    completed_by: Id | None = None
    declared_at: Time | None = None
    is_current: bool = False
    is_only: bool = True

    @property
    def has_edges(self) -> bool:
        return self.source_set is not None or self.column_set is not None


class ColumnSet(NamedTuple):
    """The column edges that these facets give into one dataset."""

    target_id: Id
    facet_ids: list[Id]
    meant: Mapping[Id, Source]
    hidden: frozenset[Id] = frozenset()  # the source nodes that are left out
    is_untyped: bool = False


class Version(NamedTuple):
    id: Id
    job: Job
    shape_id: Id
    listed_id: Id | None
    listed: list[Use]
    outputs: list[Output]
    source_sets: dict[Id, list[Source]]
    column_sets: dict[Id, ColumnSet]


def version_of(
    job: Job,
    uses: Iterable[Use],
    source_facets: SourceFacets,
    delegated: Collection[Id],
    routes: Routes | None = None,
) -> Version:
    """`delegated` are the nodes that some run below this one wrote from a source."""
    uses = sorted(uses)
    listed = [use for use in uses if use.flags & flags.LISTED]
    edges = _Edges(uses, delegated, routes or {})
    outputs = [edges.output(job, use, _facets_of(use, source_facets)) for use in _targets(uses)]
    shape_id = hashed(job.job_id + b"".join(map(_shape, uses)))
    id = id_of(shape_id, job, [use.node_id for use in uses], outputs)
    listed_id = hashed(job.job_id + b"".join(bytes([use.is_output]) + use.dataset_id for use in listed))
    outputs = [edges.placed(each, id) for each in outputs]
    return Version(
        id,
        job,
        shape_id,
        listed_id if listed else None,
        listed,
        outputs,
        edges.source_sets,
        edges.column_sets,
    )


def unlisted_sources(uses: Sequence[Use], source_facets: SourceFacets) -> set[Id]:
    """Those that only column lineage names."""
    sent = (facet for use in _targets(uses) for facet in _facets_of(use, source_facets))
    found = {each.source_id for facet in sent for each in facet.sources if each.evidence == COLUMNS}
    return found.difference(use.dataset_id for use in uses if not use.is_output)


def with_inputs_meant(
    uses: Sequence[Use], source_facets: SourceFacets, names: Mapping[Id, tuple[str, str]]
) -> SourceFacets:
    """A short name may mean an input that another event of the run lists."""
    listed = {use.dataset_id.hex(): use for use in uses if not use.is_output and use.dataset_id in names}
    inputs = Inputs({id: names[use.dataset_id] for id, use in listed.items()})
    meant = {
        id: Source(listed[longer].dataset_id, COLUMNS, listed[longer].node_id)
        for id in unlisted_sources(uses, source_facets) & names.keys()
        if (longer := inputs.longer_name(*names[id]))
    }
    found = {}
    for use in _targets(uses):
        for facet in _facets_of(use, source_facets):
            short = {each.source_id for each in facet.sources if each.evidence == COLUMNS} - {use.dataset_id}
            own = {id: meant[id] for id in short & meant.keys()}
            sources = [own.get(each.source_id, each) for each in facet.sources]
            found[facet.id, use.dataset_id] = facet._replace(sources=sources, meant=tuple(own.items()))
    return found


def sourced_nodes(uses: Sequence[Use], source_facets: SourceFacets) -> set[Id]:
    """What a run wrote from some source, and so speaks for in the runs above it."""
    has_inputs = not all(use.is_output for use in uses)
    return {
        use.node_id for use in _targets(uses) if _is_sourced(use, _facets_of(use, source_facets), has_inputs)
    }


def delegations(
    parents: Mapping[Id, Id | None], sourced: Iterable[tuple[Id, Id]], wanted: Collection[Id]
) -> dict[Id, set[Id]]:
    """For each run, the wanted nodes that a run below it wrote. `sourced` has runs and their nodes."""
    found: dict[Id, dict[Id, set[Id]]] = {}
    for writer, node in sourced:
        run = parents.get(writer) if node in wanted else None
        # Two writers are enough: where parents form a ring, one may be the run itself.
        while run and len(writers := found.setdefault(run, {}).setdefault(node, set())) < 2:
            if writer in writers:
                break
            writers.add(writer)
            run = parents.get(run)
    return {run: {node for node, writers in nodes.items() if writers - {run}} for run, nodes in found.items()}


class _Edges:
    """The best evidence wins: a `lineage` facet, else the runs below, else each input with each output."""

    def __init__(self, uses: Sequence[Use], delegated: Collection[Id], routes: Routes) -> None:
        self._routes = routes
        self._delegated = delegated
        self._inputs = [Source(use.dataset_id, INPUTS, use.node_id) for use in uses if not use.is_output]
        self._input_nodes = {each.source_node for each in self._inputs}
        self._is_explicit = any(use.flags & flags.EXPLICIT for use in uses)
        listed = [use for use in uses if use.is_output and use.flags & flags.LISTED]
        is_partial = any(use.dataset_id == NIL and use.flags & flags.PART for use in uses)
        self._is_partial = is_partial and len(listed) == 1
        self._input_ids = frozenset(each.source_id for each in self._inputs)
        # A wide run's outputs share one.
        self._set_ids: dict[tuple[frozenset[Id], frozenset[Source]], Id | None] = {}
        self._renamed: dict[Id, ColumnSet] = {}
        self.source_sets: dict[Id, list[Source]] = {}
        self.column_sets: dict[Id, ColumnSet] = {}

    def output(self, job: Job, use: Use, source_facets: list[SourceFacet]) -> Output:
        changes, is_part = use.flags & flags.CHANGES, bool(use.flags & flags.PART)
        is_listed, is_stated = bool(use.flags & flags.LISTED), bool(use.flags & flags.STATED)
        has_sources = bool(self._inputs or use.source_facets)
        is_bare_create = changes == flags.CREATE and not has_sources
        is_write = (is_listed or is_stated) and changes != flags.DROP and not is_bare_create
        is_drop = (changes == flags.DROP and not is_part) or bool(
            use.flags & flags.RENAMED_AWAY and not changes & flags.RENAME
        )
        overwrites = changes & (flags.CREATE | flags.OVERWRITE) or job.replaces
        reads_itself = use.node_id in self._input_nodes or any(
            each.source_node == use.node_id for sent in source_facets for each in sent.sources
        )
        takes_all = changes & flags.RENAME or (
            overwrites and not (is_part or self._is_partial or reads_itself)
        )
        may_pair = is_listed and bool(self._inputs) and not is_stated and not self._is_explicit
        is_delegated = may_pair and use.node_id in self._delegated
        paired = (
            self._routes.get(use.dataset_id, self._input_ids)
            if may_pair and not is_delegated
            else frozenset()
        )
        standing = [each for each in source_facets if each.is_stated or not is_stated]
        return Output(
            version_id=NIL,
            target_id=use.dataset_id,
            node_id=use.node_id,
            job_id=job.job_id,
            job_node=job.job_node,
            is_test=job.job_type == TEST,
            is_stream=job.is_stream,
            is_listed=is_listed,
            is_write=is_write,
            is_bare_create=is_bare_create and is_listed,
            is_drop=is_drop,
            is_rename=any(map(_is_rename, source_facets)),
            wraps=job.wraps and (is_write or is_bare_create),
            is_alive=not is_drop and (is_write or bool(changes & ~flags.DROP)),
            replaces=is_write and has_sources and bool(takes_all),
            is_stated=is_stated,
            has_source_facets=bool(use.source_facets),
            is_sourced=_is_sourced(use, source_facets, bool(self._inputs)),
            is_delegated=is_delegated,
            has_count=use.has_count,
            source_set=self._source_set(source_facets, is_stated, paired),
            column_set=self._column_set(use, standing, source_facets),
        )

    def placed(self, output: Output, version_id: Id) -> Output:
        """A RENAME's columns follow its datasets' fields, so such a set is shared with no other output."""
        if output.target_id not in self._renamed:
            return output._replace(version_id=version_id)
        self.column_sets[set_id := id_of(version_id, output.target_id)] = self._renamed[output.target_id]
        return output._replace(version_id=version_id, column_set=set_id)

    def _source_set(
        self, source_facets: list[SourceFacet], is_stated: bool, paired: frozenset[Id]
    ) -> Id | None:
        # Column lineage adds only the sources that nothing else names.
        named = frozenset(
            source
            for sent in source_facets
            for source in sent.sources
            if source.evidence != COLUMNS or not (is_stated or source.source_node in self._input_nodes)
        )
        if (paired, named) not in self._set_ids:
            renamed = {each.source_id for each in named if each.evidence == RENAME}
            sources = sorted(
                each
                for each in [*named, *(each for each in self._inputs if each.source_id in paired)]
                if each.evidence in (STATED, RENAME) or each.source_id not in renamed
            )
            set_id = self._set_ids[paired, named] = id_of(sources) if sources else None
            if set_id:
                self.source_sets[set_id] = sources
        return self._set_ids[paired, named]

    def _column_set(
        self, use: Use, standing: list[SourceFacet], source_facets: list[SourceFacet]
    ) -> Id | None:
        standing = [each for each in standing if each.has_columns and each.sources and not _is_rename(each)]
        columns = ColumnSet(
            use.dataset_id,
            [each.id for each in standing],
            dict(pair for each in standing for pair in each.meant),
            is_untyped=bool(standing) and all(each.is_untyped for each in standing),
        )
        # A job's `lineage` facet speaks of several datasets. Any other set is the same for each partition.
        set_id = id_of(
            sorted((each.content_id, sorted(each.sources)) for each in standing),
            use.dataset_id if any(each.is_stated for each in standing) else None,
        )
        if any(map(_is_rename, source_facets)):
            self._renamed[use.dataset_id] = columns
        elif standing:
            self.column_sets[set_id] = columns
        else:
            return None
        return set_id


def _targets(uses: Iterable[Use]) -> list[Use]:
    return [use for use in uses if use.is_output and use.dataset_id != NIL]


def _facets_of(use: Use, source_facets: SourceFacets) -> list[SourceFacet]:
    return [sent for id in use.source_facets if (sent := source_facets.get((id, use.dataset_id)))]


def _is_sourced(use: Use, source_facets: list[SourceFacet], has_inputs: bool) -> bool:
    return bool(use.flags & flags.LISTED and has_inputs) or any(each.sources for each in source_facets)


def _is_rename(sent: SourceFacet) -> bool:
    return any(each.evidence == RENAME for each in sent.sources)


def _shape(use: Use) -> bytes:
    """Stored in `pruned_versions`, so never change it."""
    return bytes([use.is_output]) + use.dataset_id + use.flags.to_bytes(2) + b"".join(use.source_facets)
