"""Datasets, their writes, and which of those a run read."""

from uuid import UUID

from tests.store.relations.model.core import versions
from tests.store.relations.model.edges import Graph
from tests.store.relations.model.facets import quality_metrics
from tests.store.relations.model.history import (
    RANKS,
    grouped,
    latest,
    latest_by_name,
    name_of,
    named,
    relation,
    span,
    usable,
)
from tests.store.relations.model.outcomes import judged
from tests.store.relations.model.units import LIFECYCLE


def changes_in(uses):
    return {usable(use.facets, LIFECYCLE).get(LIFECYCLE) for use in uses} - {None}


def wrote_nothing(history, run, job):
    return judged(history, run, job).status == "failed"


def outputs(history):
    """Of runs that did not fail: (run, dataset, its mentions, is a bare CREATE, is a write)."""
    graph = Graph(history)
    for (run, job, name), uses in history.run_uses("output").items():
        if not wrote_nothing(history, run, job) and changes_in(uses) != {"DROP"}:
            is_bare = changes_in(uses) == {"CREATE"} and not _has_sources(history, run, job, name, graph)
            yield run, name, uses, is_bare, not is_bare or _creates(history, name, uses[0].time, graph)


def _has_sources(history, run, job, name, graph):
    [unit] = [each for each in graph.units if (each.run, each.job) == (run, job)]
    return unit.inputs or unit.targets[name].has_source_facets


def _creates(history, name, time, graph):
    """Whether nothing shows that the dataset was there at this time."""
    node, spelling = history.canonical(name), history.names.spelled[name]
    signs = [sign for member in history.names.members(node) for sign in _signs(history, member)]
    since = max((at for at in _drops(graph, node) if at <= time), default=None)
    if not any(
        at < time and (since is None or at > since or (at == since and by_run)) for at, by_run in signs
    ):
        return True
    is_part = spelling.key != spelling.whole or spelling.ruled[1] != name[1]
    return is_part and not any(at < time for at, _ in _signs(history, name))


def _signs(history, name):
    """Each time at which the name is known to have existed, and whether a run shows that."""
    uses = history.datasets.get(name, [])
    if uses and not any(use.event.run and use.time == uses[0].time for use in uses):
        yield uses[0].time, False
    for side in ("input", "output"):
        for (run, job, other), sent in history.run_uses(side).items():
            if (
                other == name
                and not wrote_nothing(history, run, job)
                and (side, changes_in(sent)) != ("output", {"DROP"})
            ):
                yield sent[0].time, True


def _drops(graph, node):
    return [
        e.unit.at
        for e in graph.into.get(node, [])
        if e.is_drop and e.unit.status in ("completed", "declared")
    ]


def writes(history):
    """The successful ones."""
    for run, name, uses, is_bare, is_write in outputs(history):
        own = judged(history, run, uses[0].event.job)
        if is_write and own.status == "completed":
            given = [(use.time, rank(use), version) for use in uses for version in versions([use])]
            yield {
                "at": own.at,
                "job": uses[0].event.job,
                "is_bare": is_bare,
                "run": run,
                "version": max(given, default=()),
                "began": uses[0].time,
                "rows": latest(uses, "use_facets", "outputStatistics").get("rowCount"),
                "name": name,
            }


def rank(use):
    return RANKS.index(use.event.type or "OTHER")


def last_of(found):
    return max(found, key=lambda w: (w["at"], w["run"], w["version"], w["began"], w["rows"] or 0), default={})


@relation
def dataset_aliases(history):
    return [named(name) | named(alias, "alias_") | {"type": kind} for name, alias, kind in history.links()]


@relation
def datasets(history):
    canonical, graph = history.canonical, Graph(history)
    all_writes, metrics = list(writes(history)), list(quality_metrics(history))

    def counted_by(node):
        yield from (
            (w["at"], w["run"], w["rows"])
            for w in all_writes
            if canonical(w["name"]) == node and w["rows"] is not None and not w["is_bare"]
        )
        for row in metrics:
            if canonical(name_of(row)) == node and row["row_count"] is not None:
                yield row["event_time"], UUID(int=0), row["row_count"]

    for name, uses in history.datasets.items():
        same = {other for other in history.datasets if canonical(other) == canonical(name)}
        written = [write for write in all_writes if write["name"] in same]
        last, counted = (
            last_of(written),
            last_of(w | {"version": ()} for w in written if w["rows"] is not None),
        )
        counts = [(row["event_time"], row["row_count"]) for row in metrics if name_of(row) in same]
        counts.append((counted.get("at"), counted.get("rows")))
        counts = [pair for pair in counts if pair[1] is not None]
        if (found := graph.carried(graph.last_rename(canonical(name)), counted_by)) and all(
            at < found[0].first_seen for at, _ in counts
        ):
            counts.append((found[0].at, found[1]))
        counted_at, count = max(counts, default=(None, None))
        yield {
            **named(name),
            **named(canonical(name), "canonical_"),
            **span(uses),
            "is_hidden": False,
            "description": latest(uses, "facets", "documentation").get("description"),
            "last_written_at": last.get("at"),
            "last_write_run_id": last.get("run"),
            "dropped_at": _dropped_at(graph, canonical(name), _reported_drop(history, same, last)),
            "version": last["version"][2] if last.get("version") else None,
            "row_count": count,
            "row_count_at": counted_at,
        }


def _dropped_at(graph, node, reported):
    into = graph.into.get(node, [])
    if not any(each.is_drop for each in into):
        return reported
    lives = [each.unit.at for each in into if each.unit.status != "failed" and each.is_alive]
    drop = max(_drops(graph, node), default=None)
    return min(drop, reported or drop) if drop and all(at < drop for at in lives) else None


def _reported_drop(history, names, last_write):
    changes = [
        use for name in names if (use := latest_by_name(history.datasets[name], "facets").get(LIFECYCLE))
    ]
    for use in changes:
        is_latest = use.event.order == max(other.event.order for other in changes)
        is_drop = usable(use.facets, LIFECYCLE).get(LIFECYCLE) == "DROP"
        if is_latest and is_drop and last_write.get("began", use.time) <= use.time:
            return use.time
    return None


def sources_of(history, reader):
    """Each (writer, canonical name) that a run read from."""
    canonical, found, all_writes = history.canonical, set(), list(writes(history))
    for (run, _, name), uses in history.run_uses("input").items():
        if run != reader:
            continue
        given = [
            (writer, sent[0].time, version, job)
            for (writer, job, other), sent in history.run_uses("output").items()
            for version in versions(sent)
            if writer != reader and canonical(other) == canonical(name)
        ]
        shared = [
            each
            for each in given
            if each[2] in versions(uses) and not wrote_nothing(history, each[0], each[3])
        ]
        matched = {
            writer
            for writer, began, version, _ in shared
            if began <= uses[-1].time or began == min(each[1] for each in shared if each[2] == version)
        }
        last = last_of(
            write
            for write in all_writes
            if canonical(write["name"]) == canonical(name)
            and write["run"] != reader
            and max(write["at"], write["began"]) <= uses[0].time
        )
        if last and not matched and not (versions(uses) and last["run"] in [each[0] for each in given]):
            matched = {last["run"]}
        found |= {(writer, *canonical(name)) for writer in matched}
    return found


def listed_writes(history, node):
    """Each run and job that wrote it or tried to, with its count. Spark's CREATE TABLE AS is one write."""
    graph, counts = Graph(history), {}
    created = {
        (run, uses[0].event.job, name) for run, name, uses, _, is_write in outputs(history) if is_write
    }

    def wraps(unit):
        return history.job_type(unit.job).get("integration") == "SPARK" and "table_as_select" in unit.job[1]

    def is_within(unit, outer):
        times = unit.first_seen, unit.at
        is_inside = outer.first_seen <= unit.first_seen and unit.at <= outer.at
        return (
            wraps(outer)
            and unit.run != outer.run
            and graph.parents[unit.run] is not None
            and graph.parents[unit.run] == graph.parents[outer.run]
            and is_inside
            and not (wraps(unit) and times == (outer.first_seen, outer.at))
        )

    def count(writes):
        uses = history.run_uses("output")
        sent = (
            latest(uses[w.unit.run, w.unit.job, w.name], "use_facets", "outputStatistics") for w in writes
        )
        rows = [each["rowCount"] for each in sent if "rowCount" in each]
        return sum(rows) if rows else None

    listed = [each for each in graph.into.get(node, ()) if each.unit.run and each.target.is_listed]
    written = [w for w in listed if w.is_write or (w.unit.run, w.unit.job, w.name) in created]
    may_be_hidden = [w for w in listed if w.is_write or (wraps(w.unit) and w.target.changes == {"CREATE"})]
    inner = {
        outer.unit: {w.unit.run for w in may_be_hidden if is_within(w.unit, outer.unit)} for outer in written
    }
    for unit, own in grouped(written, lambda each: each.unit).items():
        if not any(unit.run in runs for runs in inner.values()):
            within = (count(w for w in listed if w.unit.run == run) for run in inner[unit])
            rows = count(own)
            counts[unit.run, unit.job[1]] = (
                max((n for n in within if n is not None), default=None) if rows is None else rows
            )
    return counts
