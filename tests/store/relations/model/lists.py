"""The summaries of each namespace."""

from tests.store.relations.model.facets import dataset_tags, job_tags
from tests.store.relations.model.history import relation


@relation
def namespaces(history):
    def first_seen(names, sightings):
        return min((sightings[name][0].time for name in names if name in sightings), default=None)

    listed = {*history.datasets, *(node for name, node in history.names.nodes.items() if node != name)}
    for namespace in {name[0] for name in (*history.jobs, *listed)}:
        jobs, datasets = (
            [name for name in names if name[0] == namespace] for names in (history.jobs, listed)
        )
        of_the_first = history.names.members(min(datasets)) if datasets else []
        yield {
            "namespace": namespace,
            "first_job_at": first_seen(jobs, history.jobs),
            "first_dataset_at": first_seen(datasets, history.datasets)
            or first_seen(of_the_first, history.datasets),
            "jobs": len(jobs),
            "datasets": len(datasets),
        }


@relation
def tags(history):
    used = {
        (row["namespace"], row["key"], row["value"]) for row in (*job_tags(history), *dataset_tags(history))
    }
    return [{"namespace": namespace, "key": key, "value": value} for namespace, key, value in used]
