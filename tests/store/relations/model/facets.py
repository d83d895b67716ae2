"""The relations that give one facet typed columns."""

from tests.store.relations.model.history import grouped, latest, name_of, named, relation, span, usable


@relation
def dataset_fields(history):
    for name, uses in history.datasets.items():
        for position, field in enumerate(_flat(latest(uses, "facets", "schema")), 1):
            yield named(name) | field | {"position": position}


@relation
def schema_history(history):
    for name, uses in history.datasets.items():
        current = latest(uses, "facets", "schema")
        sent = [use for use in uses if usable(use.facets, "schema")]
        for same in grouped(sent, lambda use: repr(_flat(use.facets["schema"]))).values():
            fields = _flat(same[0].facets["schema"])
            is_current = bool(current) and fields == _flat(current)
            yield named(name) | span(same) | {"fields": fields, "is_current": is_current}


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
    return _listed(history.datasets, "facets", "ownership", "owners", owner="name", type="type")


@relation
def job_owners(history):
    return _listed(history.jobs, "job_facets", "ownership", "owners", owner="name", type="type")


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
def quality_assertions(history):
    sent = [
        (use, result)
        for use, facets in _quality(history)
        for result in usable(facets, "dataQualityAssertions").get("assertions", [])
    ]
    tests = grouped(sent, lambda pair: (pair[0].name, *map(pair[1].get, ("name", "assertion", "column"))))
    for results in tests.values():
        use, result = max(reversed(results), key=lambda pair: (pair[0].event.order, not pair[1]["success"]))
        columns = _pick(
            result, field="column", **_same("assertion", "success", "severity", "expected", "actual")
        )
        yield _reported(use) | columns | {"test": result.get("name", result["assertion"])}


@relation
def quality_metrics(history):
    for use, body in _metrics(history):
        yield _reported(use) | _pick(body, row_count="rowCount", byte_count="bytes", file_count="fileCount")


@relation
def column_metrics(history):
    columns = _same("count", "sum", "min", "max", "quantiles")
    for use, body in _metrics(history):
        for field, sent in body.get("columnMetrics", {}).items():
            values = _pick(sent, null_count="nullCount", distinct_count="distinctCount", **columns)
            yield _reported(use) | values | {"field": field}


def _quality(history):
    return [(use, facets) for use in history.uses for facets in (use.facets, use.use_facets)]


def _metrics(history):
    name = "dataQualityMetrics"
    last = {use.name: (use, usable(facets, name)) for use, facets in _quality(history) if name in facets}
    return [(use, body) for use, body in last.values() if body]


def _reported(use):
    return named(use.name) | {"event_time": use.time, "run_id": use.event.run}


def _flat(holder, prefix=""):
    rows = []
    for field in holder.get("fields", []):
        path = prefix + field["name"]
        rows += [{"field": path, **_pick(field, **_same("type", "description"))}, *_flat(field, f"{path}.")]
    return rows


def _listed(owners, holder, facet, items, /, **columns):
    for name, sightings in owners.items():
        for item in latest(sightings, holder, facet).get(items, []):
            yield named(name) | _pick(item, **columns)


def _pick(sent, **columns):
    return {column: sent.get(key) for column, key in columns.items()}


def _same(*names):
    return {name: name for name in names}
