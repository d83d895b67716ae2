"""Names, writes and edges, and the walks over them."""

from tests.store.relations.model.core import versions
from tests.store.relations.model.facets import quality_metrics
from tests.store.relations.model.history import (
    latest,
    name_of,
    named,
    relation,
    span,
    usable,
    winners,
)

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
