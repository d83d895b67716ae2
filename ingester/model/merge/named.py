"""Jobs and datasets: when each was named, and the latest facet of each name."""

from msgspec import Struct, field

from ingester.model.events import Dataset, Event, Facet, Job

Winners = dict[str, str]  # facet name → the stamp of the latest event that carried it, then the facet's id

NOBODY = "0" * 32  # in a key, in place of a job, dataset or test


class Seen(Struct, gc=False):
    last_seen: str
    first_seen: str = ""


class Named(Seen, kw_only=True):
    namespace: str
    name: str
    facets: Winners = field(default_factory=dict)
    parent: list[str] | None = None  # of a job: a stamp, then the parent's namespace and name if known


def add_named(known: dict[str, Named], thing: Job | Dataset, event: Event) -> Named:
    named = known.get(thing.id)
    if named is None:
        named = known[thing.id] = Named(event.time, namespace=thing.namespace, name=thing.name)
    named.first_seen = event.time
    offer(named.facets, thing.facets, event)
    return named


def add_job(known: dict[str, Named], job: Job, event: Event) -> None:
    named = add_named(known, job, event)
    if named.parent is None and (says := parent_facet(event) or job.facets.get("parent")):
        names = [says.normal["namespace"], says.normal["name"]] if says.normal else []
        named.parent = [event.stamp, *names]


def parent_facet(event: Event) -> Facet | None:
    return event.run_facets.get("parent") or event.run_facets.get("parentRun")


def offer(winners: Winners, facets: dict[str, Facet], event: Event) -> None:
    """Each facet wins unless a later event has had one of its name."""
    for name in facets:
        if name not in winners:
            winners[name] = event.stamp + facets[name].id
