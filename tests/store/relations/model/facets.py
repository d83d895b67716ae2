"""The relations that give one facet typed columns."""

from datetime import datetime

from tests.store.relations.model.history import grouped, latest, name_of, named, relation, span, usable
from tests.store.relations.model.readings import graded, integration


@relation
def lifecycle_changes(history):
    def change(use):
        body = use.facets["lifecycleStateChange"]
        previous = body.get("previousIdentifier")
        return use.name, body["lifecycleStateChange"], previous and name_of(previous)

    sent = [use for use in history.uses if usable(use.facets, "lifecycleStateChange")]
    for (name, what, previous), uses in grouped(sent, change).items():
        yield named(name) | named(previous, "previous_") | span(uses) | {"change": what}


@relation
def dataset_owners(history):
    return _listed(history.datasets, "facets", "ownership", "owners", owner="name", type="type", source=None)


@relation
def job_owners(history):
    return _listed(history.jobs, "job_facets", "ownership", "owners", owner="name", type="type", source=None)


@relation
def dataset_tags(history):
    return _listed(history.datasets, "facets", "tags", "tags", **_same("field", "key", "value", "source"))


@relation
def job_tags(history):
    return _listed(history.jobs, "job_facets", "tags", "tags", **_same("key", "value", "source"))


@relation
def job_code_locations(history):
    columns = _same("type", "url", "path", "version", "tag", "branch")
    for job, sent in history.jobs.items():
        if body := latest(sent, "job_facets", "sourceCodeLocation"):
            yield named(job) | _pick(body, repo_url="repoUrl", **columns)


@relation
def run_tags(history):
    for run, sent in history.runs.items():
        for tag in latest(sent, "run_facets", "tags").get("tags", []):
            yield {"run_id": run} | _pick(tag, **_same("key", "value", "source"))


def sent_results(history):
    """Each result is (event, dataset, what tells the test apart, the result as sent)."""
    sent = [
        (use.event, use.name, None if "name" in result else use.event.job, graded(use.event, result))
        for use, facets in _quality(history)
        for result in usable(facets, "dataQualityAssertions").get("assertions", [])
    ]
    return sent + [each for event in history.events for each in _run_tests(event, sent)]


def is_failing(result):
    return not result["success"] and result.get("severity") != "warn"


@relation
def quality_assertions(history):
    sent = sent_results(history)
    tests = grouped(sent, lambda each: (*each[1:3], *map(each[3].get, ("name", "assertion", "column"))))
    for results in tests.values():
        event, name, _, result = max(reversed(results), key=lambda e: (e[0].order, not e[3]["success"]))
        yield {
            **named(name),
            **named(event.job, "job_"),
            **_pick(
                result, field="column", **_same("assertion", "success", "severity", "expected", "actual")
            ),
            "test": result.get("name", result["assertion"]),
            "event_time": event.time,
            "run_id": event.run,
        }


def _run_tests(event, asserted):
    tests = [test for test in usable(event.run_facets, "test").get("tests", []) if test["status"] != "skip"]
    inputs, outputs = ({use.name for use in event.uses if use.side == side} for side in ("input", "output"))
    if usable(event.job_facets, "jobType").get("jobType") == "TEST":
        outputs = set()
    names = set() if inputs and outputs else inputs | outputs
    if not names or (len(names) > 1 and len({(test["name"], test.get("type")) for test in tests}) > 1):
        names = {None}
    repeated = {result.get("name") for other, _, _, result in asserted if other is event}
    for test in tests:
        short = test["name"].split(".")[-1] if integration(event) == "DBT" else test["name"]
        if not repeated & {test["name"], short}:
            result = test | {"assertion": test.get("type"), "success": test["status"] == "pass"}
            yield from ((event, name, None if name else event.job, result) for name in names)


@relation
def quality_metrics(history):
    for use, body in _metrics(history):
        yield _reported(use, body) | _pick(
            body, row_count="rowCount", byte_count="bytes", file_count="fileCount"
        )


@relation
def column_metrics(history):
    columns = _same("count", "sum", "min", "max", "quantiles")
    for use, body in _metrics(history):
        for field, sent in body.get("columnMetrics", {}).items():
            values = _pick(sent, null_count="nullCount", distinct_count="distinctCount", **columns)
            yield _reported(use, body) | values | {"field": field}


def _quality(history):
    return [(use, facets) for use in history.uses for facets in (use.facets, use.use_facets)]


def _metrics(history):
    name = "dataQualityMetrics"
    sent = [(use, usable(facets, name)) for use, facets in _quality(history) if name in facets]
    sent.sort(key=lambda each: (_captured(*each), *each[0].event.order))
    return [(use, body) for use, body in {each[0].name: each for each in sent}.values() if body]


def _captured(use, body):
    return min(use.time, datetime.fromisoformat(body["captureDate"])) if "captureDate" in body else use.time


def _reported(use, body):
    return named(use.name) | {"event_time": _captured(use, body), "run_id": use.event.run}


def _listed(owners, holder, facet, items, /, **columns):
    for name, sightings in owners.items():
        for item in latest(sightings, holder, facet).get(items, []):
            yield named(name) | _pick(item, **columns)


def _pick(sent, **columns):
    return {column: sent.get(key) for column, key in columns.items()}


def _same(*names):
    return {name: name for name in names}
