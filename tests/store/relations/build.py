"""Short ways to build events and to read answers."""

from datetime import datetime

from tests.support.events import at, dataset, facet, run_event, run_id


def moment(minute):
    return datetime.fromisoformat(at(minute))


def table(name, **facets):
    """Takes the fields of each facet."""
    return dataset(name, facets={key: facet(**fields) for key, fields in facets.items()})


def mention(name, **fields):
    return {"namespace": "warehouse", "name": name, **fields}


def links(type, *names):
    return {"identifiers": [mention(name, type=type) for name in names]}


def child_of(run):
    return facet(run={"runId": run_id(run)}, job={"namespace": "bakery", "name": "plan"})


def copy(inputs, outputs, run=1, minute=0, type="COMPLETE", job="bake", **fields):
    """A run event. A dataset may be just its name, and a list of them a string of one-letter names."""
    inputs, outputs = ([dataset(d) if isinstance(d, str) else d for d in side] for side in (inputs, outputs))
    return run_event(type, run, at(minute), job, inputs=inputs, outputs=outputs, **fields)


async def ask(store, statement, *arguments):
    """Tuples, or plain values if there is one column."""
    rows = await store.connection.fetch(statement, *arguments)
    return [row[0] if len(row) == 1 else tuple(row) for row in rows]


async def backwards(store, *events):
    """Writes them one at a time, the last first."""
    for event in reversed(events):
        await store.write(event)
