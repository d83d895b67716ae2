"""Valid events of each kind, and ways to break them one place at a time."""

import copy

from tests.support.events import dataset, dataset_event, facet, job_event, run_event, run_id

REMOVED = object()
_NAMED = {"namespace": "bakery", "name": "night"}
_SOURCE = _NAMED | {"field": "kg", "transformations": [{"type": "DIRECT", "subtype": "A", "masking": False}]}


def plain_events():
    facets = {"a": facet(_deleted=False)}
    uses = {
        "inputs": [dataset("flour", facets=facets, inputFacets=facets, outputFacets=facets)],
        "outputs": [dataset("loaves", facets=facets, inputFacets=facets, outputFacets=facets)],
    }
    return [
        run_event(run_facets=facets, job_facets=facets, **uses),
        job_event(job_facets=facets, eventType="START", **uses),
        dataset_event(dataset("flour", facets=facets)) | {"run": {"runId": run_id(1)}},
    ]


def rich_event():
    """It has the facets that fill typed columns."""
    parent = {"run": {"runId": run_id(2)}, "job": _NAMED}
    facets = {
        "schema": facet(
            fields=[{"name": "kg", "type": "int", "fields": [{"name": "g", "description": "d"}]}]
        ),
        "columnLineage": facet(fields={"kg": {"inputFields": [_SOURCE]}}, dataset=[_SOURCE]),
        "lineage": facet(inputs=[_SOURCE | {"type": "DATASET"}]),
        "symlinks": facet(identifiers=[_NAMED | {"type": "TABLE"}]),
        "version": facet(datasetVersion="1"),
        "lifecycleStateChange": facet(lifecycleStateChange="DROP"),
    }
    run_facets = {
        "parent": facet(**parent, root=parent),
        "nominalTime": facet(nominalStartTime="2025-03-04T00:00:00Z"),
        "errorMessage": facet(message="burnt"),
    }
    job_facets = {"jobType": facet(integration="OVEN"), "tags": facet(tags=[{"key": "a", "value": "b"}])}
    output = dataset("loaves", facets=facets, outputFacets={"outputStatistics": facet(rowCount=1, size=2)})
    return run_event(
        run_facets=run_facets, job_facets=job_facets, inputs=[dataset("flour")], outputs=[output]
    )


def paths(value, depth=99):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for step, child in children if depth else ():
        yield (step,)
        yield from ((step, *rest) for rest in paths(child, depth - 1))


def changed(value, path, new):
    result = copy.copy(value)
    step, *rest = path
    if rest:
        result[step] = changed(value[step], rest, new)
    elif new is REMOVED:
        del result[step]
    else:
        result[step] = new
    return result
