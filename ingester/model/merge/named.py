"""Jobs and datasets: when each was named, and the latest facet of each name."""

from msgspec import Struct

from ingester import producers
from ingester.model import shared
from ingester.model.events import Dataset, Event, Facet, Facets, Job, Normal

NIL = "0" * 32  # in a key, in place of a job, dataset or test


class Named(Struct, gc=False):
    namespace: str
    name: str
    first: Event
    last: Event
    facets: dict[str, str]
    offered: Facets | None = None  # most events repeat the last one's
    parent: list[str] | None = None
    kind: Normal | None = None  # of a job: its latest `jobType`

    def row(self, id: str) -> shared.Named:
        return shared.Named(bytes.fromhex(id), self.first.at, self.last.at, self.facets, self.parent)


def add_named(known: dict[str, Named], thing: Job | Dataset, event: Event) -> Named:
    named = known.get(thing.id)
    if named is None:
        named = known[thing.id] = Named(thing.namespace, thing.name, event, event, {})
    named.first = event
    if thing.facets is not named.offered:
        named.offered, latest = thing.facets, named.facets
        for name, facet in thing.facets.items():
            if name not in latest:
                latest[name] = event.sort_key + facet.id
                if name == "jobType":
                    named.kind = facet.normal
    return named


def add_job(known: dict[str, Named], job: Job, event: Event) -> None:
    named = add_named(known, job, event)
    if named.parent is None and (says := parent_facet(event) or job.facets.get("parent")):
        names = [says.normal["namespace"], says.normal["name"]] if says.normal else []
        named.parent = [event.sort_key, *names]


def parent_facet(event: Event) -> Facet | None:
    return event.run_facets.get("parent") or event.run_facets.get("parentRun")


def producer_of(event: Event) -> producers.Producer:
    kind = event.job.facets.get("jobType") if event.job else None
    return producers.producer_of(kind.normal["integration"] if kind and kind.normal else None, event.producer)
