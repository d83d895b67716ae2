"""A handful of events that reach every table."""

from tests.support.events import dataset, dataset_event, facet, job_event, run_event

RULES = r"""
dataset = [{ name = '.*\.oven', temporary = true, case_sensitive = true }]
job = [{ name = '(.*)\.plan', to_name = '\1.planning' }]
"""


def schema(*names):
    return facet(fields=[{"name": name, "type": "int"} for name in names])


def platform(name, time, first_run):
    """Its jobs and datasets all start with `name`."""
    source = {"namespace": "warehouse", "name": f"{name}.flour", "field": "kilos"}
    loaves = {
        "schema": schema(f"{name}_weight"),
        "version": facet(datasetVersion="1"),
        "columnLineage": facet(fields={"weight": {"inputFields": [source]}}),
        "symlinks": facet(identifiers=[{"namespace": "hive", "name": f"{name}.loaves", "type": "TABLE"}]),
        "lifecycleStateChange": facet(lifecycleStateChange="CREATE"),
        "dataQualityAssertions": facet(assertions=[{"assertion": "not_null", "success": True}]),
    }
    back = {
        "symlinks": facet(
            identifiers=[{"namespace": "warehouse", "name": f"{name}/path", "type": "LOCATION"}]
        )
    }
    stated = {
        "lineage": facet(inputs=[{"namespace": "warehouse", "name": f"{name}.wood", "type": "DATASET"}])
    }
    shared = {"shared": facet(by="both")}
    return [
        run_event(
            "START", first_run, time, f"{name}.bake", inputs=[dataset(f"{name}.flour")], run_facets=shared
        ),
        run_event(
            "COMPLETE", first_run, time, f"{name}.bake", outputs=[dataset(f"{name}/path", facets=loaves)]
        ),
        run_event(
            "START", first_run + 1, time, f"{name}.wide", inputs=[dataset(f"{name}.{n}") for n in range(7)]
        ),
        job_event(f"{name}.plan", time, inputs=[dataset(f"{name}.a")], outputs=[dataset(f"{name}.b")]),
        dataset_event(dataset(f"{name}.oven", facets=stated), time),
        dataset_event(
            dataset(f"{name}.loaves", "hive", facets=back | {"schema": schema(f"{name}_weight")}), time
        ),
    ]
