"""Edges, which of them are current, and the walks over them."""

import hashlib
from dataclasses import dataclass
from functools import cache
from uuid import UUID

from tests.store.relations.model.history import RELATIONS, grouped, id_of, name_of, named, relation, usable
from tests.store.relations.model.names import fold
from tests.store.relations.model.outcomes import is_stream
from tests.store.relations.model.units import LIFECYCLE, Target, Unit, units

EVIDENCE = ["lineage", "rename", "inputs", "column_lineage"]


@dataclass
class Write:
    unit: Unit
    name: tuple
    target: Target
    node: tuple
    job_node: tuple

    @property
    def has_sources(self):
        return bool(self.unit.inputs) or self.target.has_source_facets

    @property
    def is_write(self):
        changes = self.target.changes
        is_named = self.target.is_listed or self.target.is_stated
        return is_named and changes != {"DROP"} and (changes != {"CREATE"} or self.has_sources)

    @property
    def is_drop(self):
        target = self.target
        return (target.changes == {"DROP"} and not target.is_part) or (
            target.is_renamed_away and "RENAME" not in target.changes
        )

    @property
    def is_alive(self):
        return not self.is_drop and bool(self.is_write or self.target.changes - {"DROP"})


class Graph:
    time = None  # as of which it is

    def __init__(self, history):
        self.history, self.units = history, units(history)
        self.writes = [
            Write(unit, name, target, history.canonical(name), history.canonical_job(unit.job))
            for unit in self.units
            for name, target in unit.targets.items()
        ]
        self.into = grouped(self.writes, lambda write: write.node)
        self.parents = {row["run_id"]: row["parent_run_id"] for row in RELATIONS["runs"](history)}
        self.edges = [(write, *edge) for write in self.writes for edge in self.sources(write)]

    def sources(self, write):
        unit, target, canonical = write.unit, write.target, self.history.canonical
        yield from ((source, "lineage") for source in target.stated_sources)
        yield from ((source, "rename") for source in target.renamed_from)
        if target.is_stated:
            return
        if target.is_listed and not unit.is_explicit and not self.is_delegated(write):
            yield from ((source, "inputs") for source in self.paired(write))
        for source in {column[0] for column in target.columns}:
            if canonical(source) not in map(canonical, unit.inputs):
                yield source, "column_lineage"

    def paired(self, write):
        """Debezium's table feeds the topic that is its name after the connector's prefix."""
        unit = write.unit
        if (integration := self.history.job_type(unit.job).get("integration")) == "FLINK":
            names = {name for _, name in unit.inputs}
            return [e for e in unit.inputs if ";" not in e[1] or e[1].split(";")[0] not in names]
        if integration != "DEBEZIUM":
            return unit.inputs
        prefix = unit.job[1].rpartition(".")[0]
        return [each for each in unit.inputs if f"{prefix}.{each[1]}" == write.name[1]] or unit.inputs

    def is_delegated(self, write):
        def is_below(run):
            above = []
            while (run := self.parents.get(run)) and run not in above:
                above.append(run)
            return write.unit.run in above

        return any(
            (other.target.is_listed and other.unit.inputs)
            or other.target.stated_sources
            or other.target.columns
            or other.target.renamed_from
            for other in self.into[write.node]
            if other.unit.run != write.unit.run and is_below(other.unit.run)
        )

    def alike(self, unit):
        """A current edge is as recent as the latest run that did the same, however that one ended."""

        def deeds(of):
            delegated = {w.name for w in self.writes if w.unit is of and self.is_delegated(w)}
            return of.inputs, of.targets, of.is_explicit, of.is_partial, delegated

        own = deeds(unit)
        return [each for each in self.units if each.job == unit.job and deeds(each) == own]

    def replaces(self, write):
        kind, target = self.history.job_type(write.unit.job), write.target
        is_model = (kind.get("integration"), kind.get("jobType")) == ("DBT", "MODEL")
        read = {*write.unit.inputs, *target.stated_sources, *(column[0] for column in target.columns)}
        is_alone = sum(each.is_listed for each in write.unit.targets.values()) == 1
        is_part = target.is_part or (write.unit.is_partial and is_alone)
        is_part |= write.node in map(self.history.canonical, read | target.renamed_from)
        overwrites = is_model or target.changes & {"CREATE", "OVERWRITE"}
        is_whole = "RENAME" in target.changes or (overwrites and not is_part)
        return write.unit.status == "completed" and write.is_write and write.has_sources and is_whole

    def still_happens(self, write):
        unit, rivals = write.unit, self.into[write.node]
        own = [each for each in rivals if each.job_node == write.job_node]
        if any(
            self.replaces(e) and e.unit.first_seen > unit.at for e in rivals if e.job_node != write.job_node
        ):
            return False
        if unit.status == "declared" and unit.job:
            same_job = [u for u in self.units if self.history.canonical_job(u.job) == write.job_node]
            return unit.at == max(each.at for each in same_job if each.status == "declared")
        if unit.status == "declared":
            alike = [e.target.is_stated == write.target.is_stated and e for e in own]
            times = [e.unit.at for e in alike if e and (e.target.is_stated or e.target.has_source_facets)]
            return unit.at == max(times, default=None)
        good = [e.unit for e in own if e.unit.status == "completed" and e.is_write]
        if not write.is_write or unit.status == "failed" or self.is_redeployed(write):
            return False
        if unit.status == "open":
            return all(unit.at >= each.at for each in good)
        rivals = [each for each in good if not self.spares(each, unit)]
        return all((unit.at, unit.run) >= (each.at, each.run) for each in rivals)

    def spares(self, success, unit):
        """A mapped instance leaves others' edges: those of its DAG run, and of any that failed in it."""
        if not (unit.cohort and success.cohort) or success in (alike := graph_of(self.history).alike(unit)):
            return False
        failed = [each.cohort for each in alike if each.status == "failed" and each.at >= unit.at]
        return success.cohort in (unit.cohort, *failed)

    def is_redeployed(self, write):
        """A later run of its stream has begun, whatever that writes."""
        if not is_stream(self.history, write.unit.job):
            return False
        whole = graph_of(self.history).writes
        own = next(e.unit for e in whole if (e.unit.id, e.unit.job) == (write.unit.id, write.unit.job))
        return any(
            (each.unit.at, each.unit.run) > (own.at, own.run)
            and (self.time is None or max(own.at, each.unit.first_seen) <= self.time)
            for each in whole
            if each.job_node == write.job_node and each.unit.status in ("open", "completed")
            if is_stream(self.history, each.unit.job)
        )

    def renames(self, node):
        """The unit and the old node of each, the last one last."""
        found = [
            (write.unit, old)
            for write in self.into.get(node, [])
            for old in set(map(self.history.canonical, write.target.renamed_from)) - {node}
            if write.unit.status in ("completed", "declared")
        ]
        return sorted(found, key=lambda each: (each[0].at, each[0].id, each[0].first_seen, id_of(each[1])))

    def last_rename(self, node, before=None):
        return next((each for each in self.renames(node)[::-1] if not before or each[0].at <= before), None)

    def carried(self, rename, given):
        """Its unit, and the old name's value then. `given(node)` yields time, run and value."""
        first = rename
        value, passed = None, []
        while rename and rename not in passed:
            passed.append(rename)
            unit, old = rename
            at, _, value = max((each for each in given(old) if each[0] <= unit.at), default=(None,) * 3)
            rename = self.last_rename(old, unit.at)
            if rename and at and at >= rename[0].first_seen:
                break
        return None if value is None else (first[0], value)

    def is_passing(self, node):
        """Dropped or temporary."""
        done = [e for e in self.into.get(node, []) if e.unit.status != "failed" and not e.unit.will_fail]
        drops = [each.unit.at for each in done if each.is_drop and each.unit.status != "open"]
        lives = [e.unit.at for e in done if e.is_alive]
        return self.history.is_temporary(node) or bool(drops and all(at < max(drops) for at in lives))

    def is_live(self, node, passed=()):
        return not self.is_passing(node) or any(
            self.is_live(write.node, (*passed, node))
            for write, source, _ in self.edges
            if self.history.canonical(source) == node
            and write.node not in (*passed, node)
            and self.history.job_type(write.unit.job).get("jobType") != "TEST"
            and self.still_happens(write)
        )

    def is_current(self, write):
        return self.still_happens(write) and self.is_live(write.node)

    def carried_fields(self, old, new):
        canonical = self.history.canonical
        fields = [
            (canonical(name_of(row)), row["field"]) for row in RELATIONS["dataset_fields"](self.history)
        ]
        written = [(write.node, each[2]) for write in self.writes for each, _ in self.sent_columns(write)]
        bodies = [(use.name, usable(use.facets, LIFECYCLE)) for use in self.history.uses]
        renames = [
            (canonical(name), canonical(name_of(body["previousIdentifier"])))
            for name, body in bodies
            if body.get(LIFECYCLE) == "RENAME" and "previousIdentifier" in body
        ]

        def at(nodes, pairs):
            return {value for node, value in pairs if node in nodes} - {None}

        level, visited = {canonical(old)}, set()
        while level:
            if found := at(level, fields) or at(level, written):
                return found
            visited |= level
            level = at(level, renames) - visited
        return at({canonical(new)}, fields)

    def row(self, source, writes, is_explicit):
        history, name, job = self.history, writes[0].name, writes[0].unit.job
        return {
            **named(source, "source_"),
            **named(name, "target_"),
            **named(job, "job_"),
            **named(history.canonical(source), "source_canonical_"),
            **named(history.canonical(name), "target_canonical_"),
            "job_type": history.job_type(job).get("jobType"),
            "first_seen": min(each.unit.first_seen for each in writes),
            "last_seen": max(each.unit.last_seen for each in writes),
            "is_explicit": is_explicit,
            "is_current": any(map(self.is_current, writes)),
        }

    def sent_columns(self, write):
        target = write.target
        own = [(column, False) for column in target.columns if not target.is_stated]
        return [(column, True) for column in target.stated_columns] + own

    def is_version_current(self, write):
        units = self.alike(write.unit)
        return any(
            self.is_current(e) for e in self.into[write.node] if e.name == write.name and e.unit in units
        )

    def kept_columns(self, write):
        """The last known ones, for a current write that sent none."""
        history, node = self.history, write.node
        known = [
            each
            for each in self.into[node]
            if each.unit.status in ("completed", "declared")
            and not each.target.renamed_from
            and self.sent_columns(each)
        ]
        if not known or self.sent_columns(write) or write.target.renamed_from:
            return []
        ranked = grouped(known, lambda each: (each.job_node == write.job_node, each.unit.at))
        last = ranked[max(ranked)]
        is_test = history.job_type(write.unit.job).get("jobType") == "TEST"
        if is_test or not self.is_version_current(write) or any(map(self.is_version_current, last)):
            return []
        from tests.store.relations.model.fields import typed_fields  # which needs this module

        sources = {history.canonical(source) for source, _ in self.sources(write)}
        key, fields = fold if history.ignores_case(node) else str, typed_fields(history, node)
        return [
            (column, is_stated)
            for each in last
            for column, is_stated in self.sent_columns(each)
            if history.canonical(column[0]) in sources
            and (fields is None or column[2] is None or key(column[2]) in map(key, fields))
        ]

    def written_fields(self, node):
        """Those that current column lineage writes."""
        current = [write for write in self.into.get(node, []) if self.is_current(write)]
        columns = [
            each for write in current for each, _ in self.sent_columns(write) + self.kept_columns(write)
        ]
        return {column[2] for column in columns} - {None}

    def columns(self):
        for write in self.writes:
            yield from ((write, *each) for each in self.sent_columns(write) + self.kept_columns(write))
            for old in write.target.renamed_from:
                for name in self.carried_fields(old, write.name):
                    yield write, (old, name, name, "DIRECT", "IDENTITY", False), False


graph_of = cache(Graph)


@relation
def dataset_edges(history):
    graph = graph_of(history)
    groups = grouped(graph.edges, lambda e: (e[1], e[0].name, e[0].unit.job, e[2] == "lineage"))
    for (source, *_, is_explicit), same in groups.items():
        evidence = min((edge[2] for edge in same), key=EVIDENCE.index)
        yield graph.row(source, [edge[0] for edge in same], is_explicit) | {"evidence": evidence}


@relation
def column_edges(history):
    graph = graph_of(history)
    groups = grouped(graph.columns(), lambda e: (e[1], e[0].name, e[0].unit.job, e[2]))
    for ((source, *rest), *_, is_explicit), same in groups.items():
        columns = dict(zip(("source_field", "target_field", "type", "subtype", "masking"), rest, strict=True))
        is_sent = all(
            each[1:] in graph.sent_columns(each[0]) or not each[0].target.renamed_from for each in same
        )
        evidence = "lineage" if is_explicit else "column_lineage" if is_sent else "rename"
        yield graph.row(source, [edge[0] for edge in same], is_explicit) | columns | {"evidence": evidence}


def _versions(history):
    def members(unit):
        outputs = [name for name, target in unit.targets.items() if target.is_listed]
        return unit.job, frozenset(
            [*((0, name) for name in unit.listed_inputs), *((1, name) for name in outputs)]
        )

    for (job, listed), same in grouped(graph_of(history).units, members).items():
        if listed:
            text = b"".join(sorted(bytes([is_output]) + id_of(name).bytes for is_output, name in listed))
            yield job, UUID(bytes=hashlib.sha256(id_of(job).bytes + text).digest()[:16]), listed, same


@relation
def job_versions(history):
    for job, version_id, _, same in _versions(history):
        latest = max(same, key=lambda unit: (unit.last_seen, unit.id))
        times = {"first_seen": min(unit.first_seen for unit in same), "last_seen": latest.last_seen}
        yield named(job) | times | {"version_id": version_id, "latest_run_id": latest.run}


@relation
def job_version_datasets(history):
    for job, version_id, listed, _ in _versions(history):
        for is_output, name in listed:
            direction = "output" if is_output else "input"
            yield named(job, "job_") | named(name) | {"version_id": version_id, "direction": direction}


def walk(history, start, field, upward, since, include_tests, current, graph=None):
    """Each (namespace, name, field) in reach, with its least depth. Between datasets, fields are null."""
    graph = graph or graph_of(history)

    def end(name, field):
        node = history.canonical(name)
        return *node, folded(history, node, field)

    if field is None:
        edges = [(write, source, None, None) for write, source, _ in graph.edges]
    else:
        edges = [(write, *column[:3]) for write, column, _ in graph.columns()]
    steps = [
        (end(source, source_field), end(write.name, target_field))[:: -1 if upward else 1]
        for write, source, source_field, target_field in edges
        if any(each.last_seen >= since for each in (graph.alike(write.unit) if current else [write.unit]))
        and (include_tests or history.job_type(write.unit.job).get("jobType") != "TEST")
        and (not current or graph.is_current(write))
    ]

    def meets(node, near):
        if not _meets(node, near) or not (current and upward and node[2] and not near[2]):
            return _meets(node, near)
        fields = [row for row in RELATIONS["dataset_fields"](history) if name_of(row) == node[:2]]
        names = [folded(history, node[:2], row["field"]) for row in fields]
        return node[2] in names or not any(row["type"] for row in fields)

    def beyond(level):
        fars, passed = set(), set()
        while level:
            fars |= {far for near, far in steps for node in level if meets(node, near)}
            level = {far for far in fars if history.is_temporary(far[:2])} - passed
            passed |= level
        return fars - passed

    level = {(*node, folded(history, node, field)) for node in history.nodes_named(start)}
    visited, found, depth = set(level), [], 0
    while level:
        depth += 1
        level = beyond(level) - visited
        visited |= level
        found += [(*node, depth) for node in level]
    return found


def kinds_of_path(history, start, upward):
    """For each (namespace, name, field) in reach: DIRECT if some path is at every step, and INDIRECT if
    every path is at some step."""
    steps = [
        (
            *[(*source, source_field), (*write.name, field)][:: -1 if upward else 1],
            type if field else "INDIRECT",
        )
        for write, (source, source_field, field, type, *_), _ in graph_of(history).columns()
    ]
    paths = [(start, "DIRECT")]
    for node, so_far in paths:
        for near, far, type in steps:
            worse = max(so_far, type, key=["DIRECT", None, "INDIRECT"].index)
            if _meets(node, near) and (far, worse) not in paths:
                paths.append((far, worse))
    best = {node: kind for kind in ("INDIRECT", None, "DIRECT") for node, its in paths if its == kind}
    return {node: kind for node, kind in best.items() if node != start}


def folded(history, node, field):
    return field.lower() if field and history.ignores_case(node) else field


def _meets(node, end):
    one, other = node[2], end[2]
    return node[:2] == end[:2] and (
        None in (one, other) or f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")
    )
