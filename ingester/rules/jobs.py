"""What the rules take from a job's `jobType` facet."""

from collections.abc import Mapping
from typing import NamedTuple

from ingester.producers import JOB_FACETS, producer_of
from ingester.rules.basics import NIL, Id, grouped

TEST, MODEL = "TEST", "MODEL"
STATEMENTS = ("SQL", "QUERY")


class Job(NamedTuple):
    job_id: Id
    job_node: Id  # the id of its canonical name
    job_type: str | None
    replaces: bool  # each of its writes replaces the whole dataset
    is_stream: bool = False
    wraps: bool = False  # its writes are made by a run beside it, which reports them too
    router: str | None = None  # its integration, if that tells which inputs go to which output


NO_JOB = Job(NIL, NIL, None, False)


def kind_of(
    job_id: Id,
    job_node: Id,
    integration: str | None,
    job_type: str | None,
    processing_type: str | None = None,
    name: str = "",
    own_facet: str | None = None,
) -> Job:
    """Other types are left out, so that a change between two of them costs nothing."""
    producer = JOB_FACETS[own_facet] if own_facet and not integration else producer_of(integration)
    return Job(
        job_id,
        job_node,
        job_type if job_type in (TEST, MODEL, *STATEMENTS) else None,
        producer.replaces(job_type),
        (processing_type or "").upper() == "STREAMING",
        producer.wraps(name),
        producer.integration if producer.routes else None,
    )


def routes(
    job: Job, name: str, inputs: Mapping[Id, str], outputs: Mapping[Id, str]
) -> dict[Id, frozenset[Id]]:
    """The inputs of each output that only some of them feed. Takes the names of the job and the datasets."""
    named, producer = grouped(inputs, inputs.__getitem__), producer_of(job.router)
    found = {id: producer.sources_of(name, output, named, outputs.values()) for id, output in outputs.items()}
    return {
        id: frozenset(source for each in sources for source in named[each])
        for id, sources in found.items()
        if len(sources) < len(named)
    }
