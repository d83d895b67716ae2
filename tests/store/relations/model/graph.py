"""Names, writes and edges, and the walks over them."""

from tests.store.relations.model.core import versions
from tests.store.relations.model.facets import quality_metrics
from tests.store.relations.model.history import (
    grouped,
    latest,
    name_of,
    named,
    relation,
    span,
    usable,
    winners,
)

OLD_WAYS = {"IDENTITY": ("DIRECT", "IDENTITY", False), "MASKED": ("DIRECT", "TRANSFORMATION", True)}
LIFECYCLE = "lifecycleStateChange"


def aliases(history):
    return history.links()


def canonical_names(history):
    return history.canonical


def writes(history):
    """The successful ones."""
    for (run, _, name), uses in history.run_uses("output").items():
        changes = {usable(use.facets, LIFECYCLE).get(LIFECYCLE) for use in uses} - {None}
        if history.state(run) == "COMPLETE" and changes != {"DROP"}:
            rows = latest(uses, "use_facets", "outputStatistics").get("rowCount")
            yield {"at": history.ended_at(run), "run": run, "began": uses[0].time, "rows": rows, "name": name}


def last_of(found):
    return max(
        found, key=lambda write: (write["at"], write["run"], write["began"], write["rows"] or 0), default={}
    )


@relation
def dataset_aliases(history):
    return [named(name) | named(alias, "alias_") | {"type": kind} for name, alias, kind in aliases(history)]


@relation
def datasets(history):
    canonical, all_writes, metrics = (
        canonical_names(history),
        list(writes(history)),
        list(quality_metrics(history)),
    )
    for name, uses in history.datasets.items():
        same = {other for other in history.datasets if canonical(other) == canonical(name)}
        written = [write for write in all_writes if write["name"] in same]
        last, counted = last_of(written), last_of([write for write in written if write["rows"] is not None])
        counts = [(row["event_time"], row["row_count"]) for row in metrics if name_of(row) in same]
        counts.append((counted.get("at"), counted.get("rows")))
        counted_at, count = max((pair for pair in counts if pair[1] is not None), default=(None, None))
        yield {
            **named(name),
            **named(canonical(name), "canonical_"),
            **span(uses),
            "description": latest(uses, "facets", "documentation").get("description"),
            "last_written_at": last.get("at"),
            "last_write_run_id": last.get("run"),
            "dropped_at": _dropped_at(history, same, last),
            "row_count": count,
            "row_count_at": counted_at,
        }


def _dropped_at(history, names, last_write):
    changes = [use for name in names if (use := winners(history.datasets[name], "facets").get(LIFECYCLE))]
    for use in changes:
        is_latest = use.event.order == max(other.event.order for other in changes)
        is_drop = usable(use.facets, LIFECYCLE).get(LIFECYCLE) == "DROP"
        if is_latest and is_drop and last_write.get("began", use.time) <= use.time:
            return use.time
    return None


def _statements(history):
    """Each explicit statement: its job, target, time, and its sources with the field that each feeds."""
    entries = [(_writer(use), use.name, use.time, usable(use.facets, "lineage")) for use in history.uses]
    for event in history.events:
        sent = usable(event.job_facets, "lineage").get("entries", [])
        entries += [
            (event.job, name_of(each), event.time, each) for each in sent if each["type"] == "DATASET"
        ]
    for job, target, time, entry in entries:
        if entry:
            holders = [(None, entry), *entry.get("fields", {}).items()]
            sources = [(field, source) for field, holder in holders for source in holder.get("inputs", [])]
            yield job, target, time, [pair for pair in sources if pair[1]["type"] == "DATASET"]


def _writer(use):
    return use.event.job if use.side == "output" else None


def _edge(history, source, target, job, times, is_explicit):
    return {
        **named(source, "source_"),
        **named(target, "target_"),
        **named(job, "job_"),
        "job_type": history.job_type(job).get("jobType"),
        "last_seen": max(times),
        "is_explicit": is_explicit,
    }


@relation
def dataset_edges(history):
    seen, stated = [], set()
    for job, target, time, sources in _statements(history):
        stated.add((job, target))
        seen += [(name_of(source), target, job, True, time) for _, source in sources]
    units = grouped(
        [use for use in history.uses if use.side], lambda u: (u.event.run or u.event.id, u.event.job)
    )
    for (_, job), uses in units.items():
        seen += [
            (source.name, target.name, job, False, uses[-1].time)
            for source in uses
            for target in uses
            if (source.side, target.side) == ("input", "output") and (job, target.name) not in stated
        ]
    for (source, target, job, is_explicit), same in grouped(seen, lambda edge: edge[:-1]).items():
        yield _edge(history, source, target, job, [edge[-1] for edge in same], is_explicit)


@relation
def column_edges(history):
    seen, stated = [], set()

    def add(job, target, field, source, is_explicit, time, old=None):
        ways = [(w["type"], w.get("subtype"), w.get("masking")) for w in source.get("transformations", [])]
        for way in ways or [OLD_WAYS.get(old, (old, None, None))]:
            seen.append((name_of(source), target, job, is_explicit, source["field"], field, *way, time))

    for job, target, time, sources in _statements(history):
        stated.add((job, target))
        for field, source in sources:
            if "field" in source:
                add(job, target, field, source, True, time)
    for use in history.uses:
        if (_writer(use), use.name) not in stated and (body := usable(use.facets, "columnLineage")):
            for field, sent in [*body["fields"].items(), (None, {"inputFields": body.get("dataset", [])})]:
                for source in sent["inputFields"]:
                    add(
                        _writer(use), use.name, field, source, False, use.time, sent.get("transformationType")
                    )
    for (source, target, job, is_explicit, *rest), same in grouped(seen, lambda edge: edge[:-1]).items():
        columns = dict(zip(("source_field", "target_field", "type", "subtype", "masking"), rest, strict=True))
        yield _edge(history, source, target, job, [edge[-1] for edge in same], is_explicit) | columns


def walk(history, edges, start, field, upward, since, include_tests):
    """Each (namespace, name, field) in reach, with its least depth. Between datasets, fields are null."""
    canonical, steps = canonical_names(history), []
    for edge in edges:
        if edge["last_seen"] >= since and (include_tests or edge["job_type"] != "TEST"):
            ends = [
                (*canonical((edge[f"{end}_namespace"], edge[f"{end}_name"])), edge.get(f"{end}_field"))
                for end in ("source", "target")
            ]
            steps.append(ends[::-1] if upward else ends)
    level = {(*node, field) for node in history.nodes_named(start)}
    visited, found, depth = set(level), [], 0
    while level:
        depth += 1
        level = {far for near, far in steps for node in level if _meets(node, near)} - visited
        visited |= level
        found += [(*node, depth) for node in level]
    return found


def _meets(node, end):
    return node[:2] == end[:2] and (None in (node[2], end[2]) or node[2] == end[2])


def sources_of(history, reader):
    """Each (writer, canonical name) that a run read from."""
    canonical, outputs, found = canonical_names(history), history.run_uses("output"), set()
    for (run, _, name), uses in history.run_uses("input").items():
        if run != reader:
            continue
        given = [
            (writer, other, version)
            for (writer, _, other), sent in outputs.items()
            for version in versions(sent)
            if writer != reader and canonical(other) == canonical(name)
        ]
        matched = {writer for writer, _, version in given if version in versions(uses)}
        last = last_of(
            write
            for write in writes(history)
            if canonical(write["name"]) == canonical(name)
            and write["run"] != reader
            and max(write["at"], write["began"]) <= uses[0].time
        )
        if last and not matched and not (versions(uses) and last["run"] in [each[0] for each in given]):
            matched = {last["run"]}
        found |= {(writer, *canonical(name)) for writer in matched}
    return found
