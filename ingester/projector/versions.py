"""Stores the job versions that runs have come to, and sums up those that runs have come to or left."""

from collections.abc import Collection, Iterable, Mapping

from ingester.projector import tables
from ingester.projector.queue import Since, Work
from ingester.projector.session import Session, columns
from ingester.projector.tables import JobVersion, OutputColumn, OutputSource, VersionDataset, VersionRun
from ingester.rules.basics import NEVER, NIL, Id, grouped, id_of
from ingester.rules.versions import Output, Version


async def project(
    session: Session,
    work: Work,
    versions: Mapping[Id, Version],
    was: Collection[VersionRun],
    now: Collection[VersionRun],
    changed: Collection[VersionRun],
) -> None:
    """`was` and `now` are the rows of the runs in hand, and `changed` those of either that may matter."""
    since = Since()
    staying = {row[:2] for row in now}
    for row in changed:
        since.add(row.version_id, row.first_seen, NEVER if row[:2] in staying else row.last_seen)
    # A failed instance decides what the successes before it in its cohort have ended.
    lapses = grouped(
        (row for row in changed if row.status == "failed" and row.cohort), lambda row: row.cohort
    )
    for cohort, began in await session.fetch("versions.cohorts", list(lapses)):
        for row in lapses[cohort]:
            since.add(row.version_id, began)
    # A version that was pruned leaves its first sight to the others of its shape.
    left = {row.version_id for row in was if row[:2] not in staying}
    heirs = {id for (id,) in await session.fetch("versions.heirs", list(left))}
    ids = list(heirs.union(since, versions if work.repairs else ()))
    stored = {each.id: each for each in await session.stored(tables.JOB_VERSIONS, "id", ids)}
    fresh = [versions[id] for id in ids if id in versions and (work.repairs or id not in stored)]
    rows = stored | {each.id: _row(each) for each in fresh}
    trusted = {} if work.repairs else {id: each for id, each in stored.items() if id not in heirs}
    rows = await _summed_up(session, rows, trusted, was, now)
    await session.sync(tables.JOB_VERSIONS, stored.values(), rows.values())

    for node, at in await session.fetch("versions.read_before_creation", list(since), list(since.values())):
        work.signs.add(node, at)
    await _store_datasets(session, fresh, [id for id in ids if id not in rows])
    for node, at in await session.fetch(
        "versions.read_before_creation", *columns(((v.id, since[v.id]) for v in fresh if v.id in since), 2)
    ):
        work.signs.add(node, at)
    await _store_sets(session, fresh, work.repairs)
    for output in await _store_outputs(session, work, ids, fresh, rows):
        if (at := since.get(output.version_id)) is not None:
            writer = None if output.replaces or output.is_drop else output.job_node
            work.touch(output.node_id, at, writer, since.until(output.version_id))
            work.datasets.add(output.target_id, at)

    known = stored | rows
    for row in changed:
        if row.status == "completed" and (version := known.get(row.version_id)):
            work.successes.add(version.job_node, row.first_seen, since.until(row.version_id))
    await _touch_earlier_outputs(session, work, known, changed)


async def _touch_earlier_outputs(
    session: Session, work: Work, versions: Mapping[Id, JobVersion], changed: Iterable[VersionRun]
) -> None:
    """A job event ends the job's earlier ones, whatever they wrote. So does a run of a stream."""
    declaring, deploying = Since(), Since()
    for row in changed:
        if (version := versions.get(row.version_id)) and row.job_id != NIL:
            if row.status == "declared":
                declaring.add(version.job_node, row.at)
            elif version.is_stream and version.has_outputs:
                deploying.add(version.job_node, row.first_seen)
    for name, jobs in (("versions.declared", declaring), ("versions.deployed", deploying)):
        for node, job in await session.fetch(name, list(jobs), list(jobs.values())):
            work.touch(node, jobs[job], job)


def _row(version: Version) -> JobVersion:
    has_inputs = not all(use.is_output for use in version.listed)
    job = version.job
    return JobVersion(
        version.id,
        job.job_id,
        job.job_node,
        version.shape_id,
        version.listed_id,
        has_inputs,
        bool(version.outputs),
        job.is_stream,
    )


async def _summed_up(
    session: Session,
    rows: Mapping[Id, JobVersion],
    trusted: Mapping[Id, JobVersion],
    was: Iterable[VersionRun],
    now: Collection[VersionRun],
) -> dict[Id, JobVersion]:
    """Leaves out those that no run has. The first sight is looked for only if its run has left."""
    first = Since({id: each.first_seen for id, each in trusted.items()})
    staying = {row[:3]: row.first_seen for row in now}
    for row in was:
        if (
            staying.get(row[:3], row.first_seen + 1)
            > row.first_seen
            <= first.get(row.version_id, row.first_seen)
        ):
            first.pop(row.version_id, None)
    for row in now:
        if row.version_id in first:
            first.add(row.version_id, row.first_seen)
    asked = columns(((id, row.shape_id, first.get(id)) for id, row in rows.items()), 3)
    return {
        id: JobVersion._make([*rows[id][: -len(times)], *times])
        for id, *times in await session.fetch("versions.sum_up", *asked)
    }


async def _store_datasets(session: Session, fresh: Collection[Version], gone: list[Id]) -> None:
    stored = await session.stored(
        tables.VERSION_DATASETS, "version_id", [*(each.id for each in fresh), *gone]
    )
    rows = [
        VersionDataset(each.id, use.is_output, use.dataset_id, use.node_id)
        for each in fresh
        for use in each.listed
    ]
    await session.sync(tables.VERSION_DATASETS, stored, rows)


async def _store_sets(session: Session, fresh: Collection[Version], repairs: bool) -> None:
    sources = {id: each for version in fresh for id, each in version.source_sets.items()}
    columns_ = {id: each for version in fresh for id, each in version.column_sets.items()}
    if not repairs:
        for (id,) in await session.fetch("versions.stored_sets", [*sources, *columns_]):
            sources.pop(id, None)
            columns_.pop(id, None)
    stored = await session.stored(tables.OUTPUT_SOURCES, "set_id", sources if repairs else ())
    rows = [OutputSource(id, *source) for id, members in sources.items() for source in members]
    await session.sync(tables.OUTPUT_SOURCES, stored, rows)

    source_facets = columns(
        ((id, each.target_id, sent) for id, each in columns_.items() for sent in each.facet_ids), 3
    )
    edges = []
    for set_id, source, node, *rest in await session.fetch("versions.sent_columns", *source_facets):
        if meant := columns_[set_id].meant.get(source):
            source, node = meant.source_id, meant.source_node
        if node not in columns_[set_id].hidden:
            edges.append(column(set_id, source, node, *rest, False))
    old = await session.stored(tables.OUTPUT_COLUMNS, "set_id", columns_ if repairs else ())
    await session.sync(tables.OUTPUT_COLUMNS, [each for each in old if not each.is_carried], edges)


def column(set_id: Id, *edge: object) -> OutputColumn:
    """An edge has one id, whether it is carried over or sent."""
    return OutputColumn._make([set_id, id_of(*edge[:-1]), *edge])


async def _store_outputs(
    session: Session, work: Work, ids: list[Id], fresh: Collection[Version], versions: Mapping[Id, JobVersion]
) -> list[Output]:
    """Returns them as they were and as they are."""
    stored = {each[:2]: each for each in await session.stored(tables.OUTPUTS, "version_id", ids)}
    by_version = grouped(stored.values(), lambda each: each.version_id)
    by_version |= {each.id: each.outputs for each in fresh}
    rows = {}
    for id, version in versions.items():
        times = (
            version.first_seen,
            version.last_seen,
            version.completed_at,
            version.completed_by,
            version.declared_at,
        )
        for output in by_version.get(id, ()):
            # A new one is most often current and alone, which then spares writing it again.
            old = stored.get(output[:2])
            judged = (old.is_current, old.is_only) if old else (output.is_write and output.has_edges, True)
            rows[output[:2]] = Output._make([*output[: -len(times) - len(judged)], *times, *judged])
    await session.sync(tables.OUTPUTS, stored.values(), rows.values())

    both = stored | rows
    turned = [both[key] for key in (both if work.repairs else stored.keys() ^ rows.keys())]
    await session.execute(
        "versions.mark_only", *columns({(each.target_id, each.job_id) for each in turned}, 2)
    )
    for each in turned:
        work.reshaped.add(each.node_id)
        work.unsure.add(each[:2])
        work.rewire(each.node_id, each.source_set, *each[:2])
        if each[:2] not in rows:
            work.left_sets.update(filter(None, [each.source_set, each.column_set]))
            work.judged.setdefault(each.node_id, []).append(
                (each.version_id, each.target_id, each.source_set)
            )
    return list(both.values())
