"""The distinct events from earliest to latest, and every mention of a dataset in them."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from tests.store.relations.generate import WRONG
from tests.store.relations.model import readings
from tests.store.relations.model.names import Naming

RANKS = ["OTHER", "START", "RUNNING", "COMPLETE", "ABORT", "FAIL"]
RELATIONS = {}


def relation(function):
    RELATIONS[function.__name__] = function
    return function


def name_of(thing):
    return thing["namespace"], thing["name"]


def id_of(name):
    return UUID(hashlib.sha256("\0".join(name).encode()).hexdigest()[:32])


def named(name, prefix=""):
    namespace, name = name or (None, None)
    return {f"{prefix}namespace": namespace, f"{prefix}name": name}


def span(sightings):
    times = [each.time for each in sightings]
    return {"first_seen": min(times), "last_seen": max(times)}


def grouped(items, key):
    groups = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def is_deletion(body):
    return isinstance(body, dict) and body.get("_deleted") is True


def usable(facets, name):
    """The body, or nothing if it is absent, a deletion or of the wrong shape."""
    body = facets.get(name)
    return {} if body is None or is_deletion(body) or body == WRONG.get(name) else body


def latest_by_name(sightings, key):
    """For each facet name, the last sighting that has it."""
    return {name: each for each in sightings for name in getattr(each, key)}


def latest(sightings, key, name):
    newest = latest_by_name(sightings, key).get(name)
    return usable(getattr(newest, key), name) if newest else {}


def _names_in(value):
    if isinstance(value, dict) and value.get("type") != "JOB":
        if "namespace" in value:
            yield name_of(value)
        yield from _names_in(list(value.values()))
    elif isinstance(value, list):
        for each in value:
            yield from _names_in(each)


class Event:
    def __init__(self, payload):
        text = json.dumps(payload, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        self.id = UUID(hashlib.sha256(text.encode()).hexdigest()[:32])
        self.payload = payload
        self.time = datetime.fromisoformat(payload["eventTime"])
        self.type = payload.get("eventType")
        self.order = self.time, RANKS.index(self.type or "OTHER"), self.id
        self.run = UUID(payload["run"]["runId"]) if "run" in payload else None
        self.job = name_of(payload["job"]) if "job" in payload else None
        self.run_facets = payload.get("run", {}).get("facets", {})
        self.job_facets = payload.get("job", {}).get("facets", {})
        listed = [(side, each) for side in ("input", "output") for each in payload.get(f"{side}s", [])]
        self.uses = [
            Use(self, self.time, side, name_of(each), each.get("facets", {}), each.get(f"{side}Facets", {}))
            for side, each in (listed if self.job else [(None, payload["dataset"])])
        ]
        self.inputs = {use.name for use in self.uses if use.side == "input"}
        for use in self.uses:
            if (
                use.side == "output"
                and not is_deletion(counts := use.facets.get("outputStatistics"))
                and counts
            ):
                use.use_facets = {"outputStatistics": counts} | use.use_facets

    def exposures(self):
        """Each with the dataset that it reads."""
        for use in self.uses if self.job else ():
            sent = {
                each["unique_id"]: each for each in usable(use.facets, "dbt_exposures").get("exposures", [])
            }
            for name, exposure in sent.items():
                kind = {"subType": exposure["type"].upper()} if "type" in exposure else {}
                facets = {"datasetType": {"datasetType": "DASHBOARD", **kind}}
                yield Use(self, self.time, "exposure", (self.job[0], name), facets, {}), use.name


@dataclass
class Use:
    event: Event
    time: datetime
    side: str | None
    name: tuple[str, str]
    facets: dict
    use_facets: dict


class History(Naming):
    def __init__(self, payloads, rules=None):
        self.rules = rules
        distinct = {event.id: event for event in map(Event, payloads)}
        self.events = sorted(distinct.values(), key=lambda event: event.order)
        self.uses = [use for event in self.events for use in event.uses]
        self.runs = grouped([event for event in self.events if event.run], lambda event: event.run)
        self.jobs = grouped([event for event in self.events if event.job], lambda event: event.job)
        exposures = [exposure for event in self.events for exposure, _ in event.exposures()]
        self.datasets = grouped([*self.uses, *exposures], lambda use: use.name)

    def latest_facet(self, dataset, name):
        return latest(self.datasets.get(dataset, []), "facets", name)

    def links(self):
        return {
            (use.name, name_of(alias), alias["type"])
            for use in self.uses
            for alias in usable(use.facets, "symlinks").get("identifiers", [])
        }

    def mentioned(self):
        """The datasets that facets name."""
        bodies = [usable(use.facets, kind) for use in self.uses for kind in ("symlinks", "lineage")]
        found = set()
        for use in self.uses:
            change = usable(use.facets, "lifecycleStateChange")
            bodies += [change] * (change.get("lifecycleStateChange") == "RENAME")
            if change.get("lifecycleStateChange") == "DROP" and use.side == "output":
                found.update(readings.also_dropped(use.event, use.name))
            found.update(readings.topics(use.event, use.name) if use.side == "input" else ())
            sources = list(_names_in(usable(use.facets, "columnLineage")))
            if not readings.stops_at_a_cte(use, sources):
                found.update(readings.source(each, use.name, use.event.inputs) for each in sources)
        for event in self.events:
            entries = usable(event.job_facets, "lineage").get("entries", [])
            targets = [each for each in entries if each["type"] == "DATASET"]
            bodies += [[each, readings.through_jobs(each, entries, event.job)] for each in targets]
        return (found | set(_names_in(bodies))) - {None}

    def job_type(self, job):
        return latest(self.jobs.get(job, []), "job_facets", "jobType")

    def state(self, run):
        return max((event.type or "OTHER" for event in self.runs[run]), key=RANKS.index)

    def ended_at(self, run):
        return max((event.time for event in self.runs.get(run, []) if event.type in RANKS[3:]), default=None)

    def run_uses(self, side):
        uses = [use for use in self.uses if use.side == side and use.event.run]
        return grouped(uses, lambda use: (use.event.run, use.event.job, use.name))
