"""What each run did, for each job that it names. An event with no run is a unit of its own."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from tests.store.relations.model import readings
from tests.store.relations.model.history import grouped, is_deletion, name_of, usable
from tests.store.relations.model.names import last_part
from tests.store.relations.model.outcomes import judged, map_index, parent_of

OLD_WAYS = {"IDENTITY": ("DIRECT", "IDENTITY", False), "MASKED": ("DIRECT", "TRANSFORMATION", True)}
LIFECYCLE = "lifecycleStateChange"


@dataclass
class Target:
    """A column is (source, source field, target field, type, subtype, masking)."""

    is_listed: bool = False
    is_part: bool = False
    is_stated: bool = False
    has_count: bool = False
    is_renamed_away: bool = False
    has_source_facets: bool = False
    changes: set = field(default_factory=set)
    renamed_from: set = field(default_factory=set)
    stated_sources: set = field(default_factory=set)
    stated_columns: set = field(default_factory=set)
    columns: set = field(default_factory=set)
    source_facets: set = field(default_factory=set)  # the columns as each facet had them

    def state(self, entry, namespace, entries=(), job=None):
        self.is_stated = self.has_source_facets = True
        behind = {"inputs": readings.through_jobs(entry, entries, job)}
        for name, holder in [(None, entry), (None, behind), *entry.get("fields", {}).items()]:
            for source in (each for each in holder.get("inputs", []) if each["type"] == "DATASET"):
                self.stated_sources.add(name_of(source))
                if "field" in source:
                    self.stated_columns |= _columns(source, readings.column(namespace, name))

    def add_sources(self, use):
        facets, namespace = use.facets, use.name[0]
        if entry := facets.get("lineage") and usable(facets, "lineage"):
            self.state(entry, namespace)
        if body := usable(facets, "columnLineage"):
            columns = set()
            for name, sent in [*body["fields"].items(), (None, {"inputFields": body.get("dataset", [])})]:
                for source in sent["inputFields"]:
                    if meant := readings.source(name_of(source), use.name, use.event.inputs):
                        target_field = readings.column(namespace, name)
                        columns |= _columns(
                            source | {"name": meant[1]}, target_field, sent.get("transformationType")
                        )
            if columns and not readings.stops_at_a_cte(use, [each[0] for each in columns]):
                self.columns |= columns
                self.source_facets.add(frozenset(columns))
                self.has_source_facets = True


def _columns(source, name, old=None):
    ways = [(w["type"], w.get("subtype"), w.get("masking")) for w in source.get("transformations", [])]
    ways = ways or [OLD_WAYS.get(old, (old, None, None))]
    return {
        (name_of(source), readings.column(source["namespace"], source["field"]), name, *way) for way in ways
    }


class Unit:
    is_partial = False  # by the SQL of an event with no outputs
    will_fail = False  # of one that is under way in the past

    def __init__(self, history, job, events, run=None):
        self.job, self.run, self.id = job, run, run or events[0].id
        self.inputs, self.targets, self.is_explicit = set(), defaultdict(Target), False
        self.status, self.cohort, self.listed_inputs = "declared", None, set()
        self.first_seen = self.last_seen = self.at = events[0].time
        if run:
            own = judged(history, run, job)
            self.status, self.first_seen, self.last_seen, self.at = (
                own.status,
                own.first_seen,
                own.last_seen,
                own.at,
            )
            self.cohort = parent_of(history, run) if map_index(history, run) >= 0 else None

    def add_event(self, event):
        if body := usable(event.job_facets, "lineage"):
            self.is_explicit = True
            for entry in (each for each in body.get("entries", []) if each["type"] == "DATASET"):
                self.targets[name_of(entry)].state(entry, entry["namespace"], body["entries"], event.job)
        partly = readings.partly_written(usable(event.job_facets, "sql").get("query", ""))
        is_alone = [use.side for use in event.uses].count("output") == 1
        self.is_partial |= bool(partly) and all(use.side != "output" for use in event.uses)
        for use in event.uses:
            if use.side == "input":
                self.listed_inputs.add(use.name)
                self.inputs |= {use.name, *readings.topics(event, use.name)}
            else:
                self.targets[use.name].is_listed = True
                self.targets[use.name].is_part |= "subset" in use.use_facets
                self.targets[use.name].is_part |= (
                    bool(partly and is_alone) or last_part(use.name[1]) in partly
                )
                counts = usable(use.use_facets, "outputStatistics")
                self.targets[use.name].has_count |= bool(self.run) and "rowCount" in counts
                self.targets[use.name].add_sources(use)
                self.add_change(use)

    def add_change(self, use):
        if body := usable(use.facets, LIFECYCLE):
            target = self.targets[use.name]
            target.changes.add(body[LIFECYCLE])
            target.is_part |= bool(re.search(r"/[^/=]+=[^/]*/*$", use.name[1]))
            target.is_part |= use.name[0] == "bigquery" and "$" in use.name[1]
            for name in readings.also_dropped(use.event, use.name) if body[LIFECYCLE] == "DROP" else ():
                self.targets[name].changes.add("DROP")
            if body[LIFECYCLE] == "RENAME" and (old := body.get("previousIdentifier")):
                target.renamed_from.add(name_of(old))
                target.has_source_facets = self.targets[name_of(old)].is_renamed_away = True


def units(history):
    found = []
    with_jobs = [event for event in history.events if event.job]
    for (_, job), events in grouped(with_jobs, lambda event: (event.run or event.id, event.job)).items():
        found.append(unit := Unit(history, job, events, events[0].run))
        for event in events:
            unit.add_event(event)
        for name, target in unit.targets.items():
            target.columns = {(readings.source(c[0], name, unit.inputs), *c[1:]) for c in target.columns}
    for event in with_jobs:
        if exposures := list(event.exposures()):
            if event.run:
                found.append(Unit(history, event.job, [event]))
            [unit] = [each for each in found if each.id == event.id]
            for exposure, source in exposures:
                unit.targets[exposure.name].stated_sources.add(source)
                unit.targets[exposure.name].has_source_facets = True
    jobless = [use for use in history.uses if use.side != "output"]
    for (event, name), uses in grouped(jobless, lambda use: (use.event, use.name)).items():
        found.append(unit := Unit(history, None, [event]))
        for use in uses:
            unit.targets[name].add_sources(use)
            unit.targets[name].is_stated |= is_deletion(use.facets.get("lineage"))
            if use.side is None:
                unit.add_change(use)
    return [unit for unit in found if unit.inputs or unit.targets or unit.is_explicit or unit.is_partial]
