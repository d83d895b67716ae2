"""Events, runs, jobs, their datasets and their raw facets."""

from datetime import datetime

from tests.store.relations.generate import WRONG
from tests.store.relations.model.facets import is_failing, sent_results
from tests.store.relations.model.history import (
    RANKS,
    grouped,
    is_deletion,
    latest,
    latest_by_name,
    name_of,
    named,
    relation,
    span,
    usable,
)
from tests.store.relations.model.outcomes import (
    children,
    family,
    judged,
    map_index,
    other_run,
    parent_of,
    parts,
    report_of,
)


@relation
def events(history):
    for event in history.events:
        holders = [event.run_facets, event.job_facets]
        holders += [facets for use in event.uses for facets in (use.facets, use.use_facets)]
        flawed = any(body == WRONG.get(name) for facets in holders for name, body in facets.items())
        yield named(event.job, "job_") | {
            "event_id": event.id,
            "kind": "run" if event.run else "job" if event.job else "dataset",
            "event_type": event.type,
            "event_time": event.time,
            "run_id": event.run,
            "producer": event.payload["producer"],
            "warnings": ["facet_shape"] if flawed else [],
            "payload": event.payload,
        }


@relation
def dead_letters(history):
    return []


@relation
def gaps(history):
    return []


@relation
def runs(history):
    for run, sent in history.runs.items():
        started = min((event.time for event in sent if event.type == "START"), default=None)
        started = started or _reported_start(history, run)
        ended = history.ended_at(run)
        parent, nominal = parent_of(history, run), latest(sent, "run_facets", "nominalTime")
        distinct = {"job": {e.job for e in sent}, "outcome": {e.type for e in sent} & set(RANKS[3:])}
        yield named(sent[0].job, "job_") | {
            "run_id": run,
            "state": history.state(run),
            "started_at": started,
            "ended_at": ended,
            "duration": ended - started if started and ended else None,
            "nominal_start": _time(nominal.get("nominalStartTime")),
            "nominal_end": _time(nominal.get("nominalEndTime")),
            "parent_run_id": parent,
            "root_run_id": other_run(family(history, run).get("root"), run),
            "error_message": latest(sent, "run_facets", "errorMessage").get("message")
            or latest(sent, "run_facets", "spark.exception").get("message"),
            "first_event_at": sent[0].time,
            "last_event_at": sent[-1].time,
            "event_count": len(sent),
            "conflicts": [what for what, seen in distinct.items() if len(seen) > 1],
            "integration": history.job_type(sent[0].job).get("integration"),
            "job_type": history.job_type(sent[0].job).get("jobType"),
            "has_datasets": any(event.uses for event in sent),
            "parent_ended": history.ended_at(parent) is not None,
            "outcome": judged(history, run).outcome,
            "retried_by_run_id": _retried_by(history, run),
            "failed_descendants": len(_failed_below(history, run)),
        }


def _reported_start(history, run):
    said = [
        each.run_facets.get("airflowDagRun", {}).get("dagRun", {}).get("start_date")
        for each in history.runs[run]
    ]
    firsts = [history.runs[each][0].time for each in children(history, run) if report_of(history, run)]
    earlier = [time for time in firsts if time <= history.runs[run][0].time]
    return min(map(_time, filter(None, said)), default=None) or min(earlier, default=None)


def has_failed(history, run):
    return judged(history, run).has_failed


def nodes_of(history, run, side, job=None):
    own = [event for event in history.runs[run] if job in (None, event.job)]
    return frozenset(history.canonical(use.name) for event in own for use in event.uses if use.side == side)


def failed_parts(history, run):
    """Less the pipeline as a whole, and what was only aborted. The run itself, if none has failed."""
    failed = [each for each in parts(history, run).values() if each.has_failed]
    failed = [each for each in failed if each.outcome == "FAIL"] or failed
    busy = [
        e for e in failed if nodes_of(history, run, "input", e.job) | nodes_of(history, run, "output", e.job)
    ]
    results = (each for each in sent_results(history) if each[0].run == run)
    tested = {event.job for event, name, _, result in results if name and is_failing(result)}
    checks = [each for each in parts(history, run).values() if not each.has_failed and each.job in tested]
    return (busy or failed) + checks or [judged(history, run)]


def is_same_work(history, one, other):
    mine, theirs = (nodes_of(history, each.run, "output", each.job) for each in (one, other))
    return (
        one.job == other.job
        and map_index(history, one.run) == map_index(history, other.run)
        and (mine <= theirs or theirs <= mine)
    )


def retries(history, run):
    if not (own := judged(history, run)).has_failed:
        return []
    siblings = children(history, parent_of(history, run))
    later = [judged(history, each) for each in siblings[siblings.index(run) + 1 :]] if siblings else []
    return [each for each in later if each.first_seen >= own.until and is_same_work(history, own, each)]


def _retried_by(history, run):
    is_its_own = history.runs[run][0].job in [each.job for each in failed_parts(history, run)]
    return next((each.run for each in retries(history, run) if is_its_own), None)


def _failed_below(history, run):
    below = [run]
    for parent in below:
        for child in children(history, parent):
            if child != run and not any(each.succeeded_at for each in retries(history, child)):
                below.append(child)
    return [each for each in below[1:] if has_failed(history, each)]


@relation
def name_rules(history):
    blank = dict.fromkeys(("namespace", "name", "to_namespace", "to_name"))
    blank |= {"temporary": False, "case_sensitive": False, "ignore_symlinks": False}
    for kind, rules in history.names.rules.items():
        for position, rule in enumerate(rules, 1):
            yield {"kind": kind, "position": position, **blank, **rule}


@relation
def jobs(history):
    for job, sent in history.jobs.items():
        parent = None
        for event in sent:
            for name in {"parent", "parentRun"} & set(event.run_facets):
                body = usable(event.run_facets, "parent" if "parent" in event.run_facets else name)
                parent = name_of(body["job"]) if body else None
        own = []
        for run in {event.run for event in sent} - {None}:
            if part := parts(history, run).get(job):
                own.append((part.first_seen, run, part.outcome))
            elif history.runs[run][0].job == job:
                own.append((history.runs[run][0].time, run, history.state(run)))
        began, run, state = max(own, default=(None, None, None))
        yield {
            **named(history.canonical_job(job), "canonical_"),
            **named(job),
            **named(None if parent == job else parent, "parent_"),
            **span(sent),
            "integration": history.job_type(job).get("integration"),
            "job_type": history.job_type(job).get("jobType"),
            "processing_type": history.job_type(job).get("processingType"),
            "description": latest(sent, "job_facets", "documentation").get("description"),
            "is_hidden": False,
            "sql": latest(sent, "job_facets", "sql").get("query"),
            "latest_run_id": run,
            "latest_run_state": state,
            "latest_run_at": began,
        }


@relation
def run_inputs(history):
    return _run_uses(history, "input")


@relation
def run_outputs(history):
    return _run_uses(history, "output")


@relation
def job_edges(history):
    groups = grouped([use for use in history.uses if use.side], lambda u: (u.event.job, u.side, u.name))
    for (job, side, name), uses in groups.items():
        yield named(job, "job_") | named(name) | span(uses) | {"direction": side}


@relation
def run_facets(history):
    return [{"run_id": run} | row for run, sent in history.runs.items() for row in _raw(sent, "run_facets")]


@relation
def job_facets(history):
    return [named(job) | row for job, sent in history.jobs.items() for row in _raw(sent, "job_facets")]


@relation
def dataset_facets(history):
    return [named(name) | row for name, uses in history.datasets.items() for row in _raw(uses, "facets")]


@relation
def input_facets(history):
    return _use_facets(history, "input")


@relation
def output_facets(history):
    return _use_facets(history, "output")


def versions(uses):
    return {usable(use.facets, "version").get("datasetVersion") for use in uses} - {None}


def _run_uses(history, side):
    for (run, job, name), uses in history.run_uses(side).items():
        counts = latest(uses, "use_facets", f"{side}Statistics")
        yield {
            **named(job, "job_"),
            **named(name),
            "run_id": run,
            "versions": sorted(versions(uses)),
            "row_count": counts.get("rowCount"),
            "byte_count": counts.get("size"),
        }


def _use_facets(history, side):
    uses = [use for use in history.uses if use.side == side and use.event.run]
    for (run, name), group in grouped(uses, lambda use: (use.event.run, use.name)).items():
        yield from ({"run_id": run} | named(name) | row for row in _raw(group, "use_facets"))


def _raw(sightings, key):
    for name, newest in latest_by_name(sightings, key).items():
        if not is_deletion(body := getattr(newest, key)[name]):
            yield {"facet": name, "body": body, "event_time": newest.time}


def _time(text):
    return text and datetime.fromisoformat(text)


@relation
def annotations(history):
    """No event gives this or the next; `tests/annotations` has them."""
    return []


@relation
def annotated(history):
    return []
