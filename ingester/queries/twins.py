"""Guesses which names are one dataset or job, and words each guess as a rule for a person to judge.

A rule only ever leads to a name that was sent, and never to one that another rule changes.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

import re2

from ingester import producers
from ingester.model.merge.quoting import loosely
from ingester.model.name_rules import Rule
from ingester.parsing.name_patterns import literal
from ingester.parsing.name_rules import MOST_RULES
from ingester.queries.names import rules_in_force
from ingester.queries.pool import Snapshot, sql

_DAY = r"(?:19|20)\d\d(?P<mark>[-_/]?)(?:0[1-9]|1[0-2])(?P=mark)(?:0[1-9]|[12]\d|3[01])"
_QUERY = "|".join(each.query_id for each in producers.ALL if each.query_id)
_VARYING = re.compile(
    r"(?<![0-9A-Za-z])(?:"
    r"(?P<uuid>[0-9a-fA-F]{8}(?:[-_]?[0-9a-fA-F]{4}){3}[-_]?[0-9a-fA-F]{12})"
    rf"|(?P<query>{_QUERY})"
    rf"|{_DAY}(?:[T_-]?\d\d(?:[:-]?\d\d){{0,2}})?"
    r")(?![0-9A-Za-z])",
    re.ASCII,
)
_SCRATCH = re.compile(r"(?<![a-z])(?:te?mp|temporary|staging|scratch)(?![a-z])", re.IGNORECASE)
_LONGEST_NAME = 300  # so that its pattern is within the limits
_LONGEST_PATTERN = 3 * _LONGEST_NAME
_EXTENSION = re.compile(r"(?:\.(?:csv|tsv|jsonl?|parquet|orc|avro|gz|db))+(?=/|$)")
_PARTITIONS = re.compile(r"(?:/[^/]*[=*][^/]*)+/*$")
_TOPICS = "kafka", "pubsub", "pulsar", "kinesis"
_HOSTLESS = "file", "dbfs", "bigquery", "pubsub", "unity-catalog"
_DEFAULT_SCHEMAS = "public", "dbo", "main"
_EMBEDDED = "duckdb", "sqlite"  # which attach each other's files
_ENGINES = *_EMBEDDED, "trino", "presto", "awsathena"  # whose tables are often another store's

Name = tuple[str, str]


class Named(NamedTuple):
    kind: str
    namespace: str
    name: str
    canonical_namespace: str
    canonical_name: str
    is_written: bool
    stands_for: str | None = None  # the table or path that its producer says it is

    @property
    def canonical(self) -> Name:
        return self.canonical_namespace, self.canonical_name

    @property
    def scheme(self) -> str:
        return self.namespace.partition(":")[0].lower().replace("postgresql", "postgres")

    @property
    def is_a_tools(self) -> bool:
        """Whether its namespace is a label that a tool was given, and not the address of a store."""
        if (tool := producers.producer_of(self.scheme)).integration and not tool.is_a_store:
            return True
        return ":" not in self.namespace and self.scheme not in _HOSTLESS

    @property
    def may_lack_a_part(self) -> bool:
        """Debezium leaves out a table's database, and a JDBC connector the schema that it was not given."""
        is_table = not self.is_a_tools and self.scheme not in _TOPICS and "/" not in self.name
        return is_table and self.name.count(".") == 1

    @property
    def parts(self) -> list[str]:
        """Of its name, the last first."""
        name = loosely(self.stands_for or self.name)
        if "/" in name or self.stands_for:
            name = _EXTENSION.sub("", _PARTITIONS.sub("", name))
        return [part for part in reversed(re.split(r"[./]", name)) if part]


class _Evidence:
    """The columns of the datasets that may be twins, and the edges between all."""

    def __init__(self, columns: dict[Name, set[str]], edges: Iterable[tuple[Name, Name]]) -> None:
        self._columns = columns
        self._targets: dict[Name, set[Name]] = defaultdict(set)
        self._sources: dict[Name, set[Name]] = defaultdict(set)
        for source, target in edges:
            self._targets[source].add(target)
            self._sources[target].add(source)

    def is_written(self, dataset: Named) -> bool:
        return dataset.is_written or dataset.canonical in self._sources

    def shared_columns(self, one: Named, other: Named) -> int | None:
        """None unless both have columns, and 0 if those differ. A tool may know only some."""
        ours, theirs = self._columns.get(one[1:3]), self._columns.get(other[1:3])
        if not ours or not theirs:
            return None
        return len(ours & theirs) if ours <= theirs or theirs <= ours else 0

    def lineage_of(self, dataset: Named) -> set[Name]:
        """Itself, and all that is upstream or downstream, which is a copy at best."""
        found = {dataset.canonical}
        for neighbours in (self._sources, self._targets):
            level, seen = {dataset.canonical}, set[Name]()
            while level := {far for near in level for far in neighbours.get(near, ())} - seen:
                seen |= level
            found |= seen
        return found


class Suggestion(NamedTuple):
    rule: Rule
    evidence: list[str]


async def suggestions(snapshot: Snapshot) -> tuple[list[Rule], list[Suggestion]]:
    """The rules in force, and those that might follow them."""
    rules = await rules_in_force(snapshot)
    everything = await snapshot.rows(Named, sql("all_names"))
    names = [each for each in everything if max(len(each.namespace), len(each.name)) <= _LONGEST_NAME]
    for rule in rules:  # a later rule would never be reached
        namespace, name = (re2.compile(each or "(?s).*") for each in (rule.namespace, rule.name))
        names = [
            each
            for each in names
            if not (
                each.kind == rule.kind and namespace.fullmatch(each.namespace) and name.fullmatch(each.name)
            )
        ]
    datasets = [each for each in names if each.kind == "dataset"]
    series = list(_series(names))
    in_series = {each for _, members in series for each in members}
    namesakes: dict[str, list[Named]] = defaultdict(list)
    for each in await _tables(snapshot, [each for each in datasets if each not in in_series]):
        if parts := each.parts:
            namesakes[parts[0]].append(each)
    groups = [same for same in namesakes.values() if len({each.canonical for each in same}) > 1]
    found = [suggestion for suggestion, _ in series]
    if groups:
        evidence = await _evidence(snapshot, [each for same in groups for each in same])
        hosts, moved = _hosts(groups, Counter(each.namespace for each in datasets), evidence)
        stay = [[each for each in same if each not in moved] for same in groups]
        kept = set(moved.values())
        found += [twin for same in stay for twin in _stand_ins(same, kept, evidence)] + hosts
    return rules, found[: MOST_RULES - len(rules)]


async def _tables(snapshot: Snapshot, datasets: list[Named]) -> list[Named]:
    """Without a tool's objects that stand for no table."""
    known: dict[Name, str | None] = {}
    for namespace, name, facet, text in await snapshot.connection.fetch(
        sql("twin_objects"), list(producers.OBJECT_FACETS)
    ):
        if isinstance(body := json.loads(text), dict):
            known[namespace, name] = producers.OBJECT_FACETS[facet].table_of(facet, body) or known.get(
                (namespace, name)
            )
    known = await _places(snapshot, datasets) | known
    return [each._replace(stands_for=known.get(each[1:3])) for each in datasets if known.get(each[1:3], True)]


async def _places(snapshot: Snapshot, datasets: list[Named]) -> dict[Name, str | None]:
    """The path of each of a tool's datasets that alone lies there, if another job has named that path."""
    stored = [each for each in datasets if not each.is_a_tools]
    paths = {path for each in stored for path in (each.name, f"{each.namespace}/{each.name.lstrip('/')}")}
    rows = await snapshot.connection.fetch(sql("twin_places"))
    shared = Counter((namespace, uri) for namespace, _, uri in rows)
    return {
        (namespace, name): uri
        for namespace, name, uri in rows
        if shared[namespace, uri] == 1 and uri.removeprefix("file://").rstrip("/") in paths
    }


async def _evidence(snapshot: Snapshot, datasets: list[Named]) -> _Evidence:
    fetch = snapshot.connection.fetch
    asked = [each.namespace for each in datasets], [each.name for each in datasets]
    columns = {
        (row[0], row[1]): set(map(loosely, row[2])) for row in await fetch(sql("twin_columns"), *asked)
    }
    return _Evidence(columns, ((row[:2], row[2:]) for row in await fetch(sql("twin_edges"))))


def _replacement(text: str) -> str:
    return text.replace("\\", "\\\\")


def _series(names: list[Named]) -> Iterator[tuple[Suggestion, list[Named]]]:
    """Names that differ only by a date, a UUID or a query's id; the longest series first."""
    sent = {each[:3] for each in names}
    series: dict[tuple[str, str, str], list[Named]] = defaultdict(list)
    for each in names:
        if _VARYING.search(each.name):
            series[each.kind, each.namespace, _pattern(each.name)].append(each)
    for (kind, namespace, pattern), members in sorted(series.items(), key=lambda item: -len(item[1])):
        if len({each.canonical for each in members}) == 1 or len(pattern) > _LONGEST_PATTERN:
            continue
        first = members[0].name
        evidence = [f"{len(members):,} {kind}s differ only by a date or an id:", first, members[-1].name]
        rule = Rule(kind, 0, literal(namespace), pattern)
        if kind == "dataset" and _SCRATCH.search(first):
            evidence.append("They look like staging paths, so walks would pass through them.")
            yield Suggestion(rule._replace(temporary=True), evidence), members
            continue
        stem = re.sub(r"[-_./=]*\0|^(?:\0[-_./]*)+", "", _VARYING.sub("\0", first)).lstrip("-_.")
        if (kind, namespace, stem) in sent:
            evidence.append(f"{stem} exists already, and would become one with them.")
            sent.remove((kind, namespace, stem))  # two series do not become one
        else:
            evidence.append("They would take the first one's name. Any other will do in its place.")
            stem = first
        yield Suggestion(rule._replace(to_name=_replacement(stem)), evidence), members


def _pattern(name: str) -> str:
    parts, end = [], 0
    for found in _VARYING.finditer(name):
        if found["uuid"]:
            shape = "[0-9a-fA-F_-]{32,36}"
        elif found["query"]:
            shape = f"(?:{_QUERY})"
        else:
            shape = re.sub(r"\d+", lambda digits: rf"\d{{{len(digits[0])}}}", found[0])
        parts += [literal(name[end : found.start()]), shape]
        end = found.end()
    return "".join([*parts, literal(name[end:])])


def _hosts(
    groups: list[list[Named]], sizes: Counter[str], evidence: _Evidence
) -> tuple[list[Suggestion], dict[Named, Named]]:
    """Hosts of one kind that have the same tables, and what each of those would become.

    The host with the most datasets keeps its name."""
    namesakes: dict[tuple[str, str], list[Named]] = defaultdict(list)
    for each in (each for same in groups for each in same):
        if "://" in each.namespace and "." in each.name and "/" not in each.name:
            namesakes[each.scheme, each.name.lower()].append(each)
    shared: dict[tuple[str, str], list[tuple[Named, Named]]] = defaultdict(list)
    for same in namesakes.values():
        main = min(same, key=lambda each: (-sizes[each.namespace], len(each.namespace), each.namespace))
        for each in same:
            if each.namespace != main.namespace and each.canonical != main.canonical:
                shared[each.namespace, main.namespace].append((each, main))

    found: list[Suggestion] = []
    moved: dict[Named, Named] = {}
    renamed: set[str] = set()
    kept: set[str] = set()  # rules do not chain, so no host is both renamed and a new name
    for (host, main_host), pairs in sorted(shared.items(), key=lambda item: -len(item[1])):
        if host in renamed or host in kept or main_host in renamed or 2 * len(pairs) < sizes[host]:
            continue
        if (columns := _compare(pairs, evidence)) is not None:
            lines = [
                f"{len(pairs):,} of the {sizes[host]:,} tables on {host} are also on {main_host},",
                f"such as {pairs[0][0].name}. {columns}",
                "A replica looks like this, but so does a test copy.",
            ]
            patterns = [None] if len(pairs) == sizes[host] else _any_of(each.name for each, _ in pairs)
            rule = Rule("dataset", 0, literal(host), to_namespace=_replacement(main_host))
            found += [Suggestion(rule._replace(name=pattern), lines) for pattern in patterns]
            moved.update(pairs)
            renamed.add(host)
            kept.add(main_host)
    return found, moved


def _compare(pairs: list[tuple[Named, Named]], evidence: _Evidence) -> str | None:
    """What their columns say. None if the hosts seem unrelated: columns differ, a table is written on both or
    copied between them, or all that they share is one name."""
    counts = [evidence.shared_columns(*pair) for pair in pairs]
    agreeing = sum(map(bool, counts))
    if 0 in counts or (not agreeing and len(pairs) == 1):
        return None
    for one, other in pairs:
        if all(map(evidence.is_written, (one, other))) or other.canonical in evidence.lineage_of(one):
            return None
    return f"The columns agree in the {agreeing:,} compared." if agreeing else "No columns could be compared."


def _any_of(names: Iterable[str]) -> list[str | None]:
    """As few patterns as hold them all."""
    patterns: list[str] = []
    for pattern in map(literal, names):
        if patterns and len(patterns[-1]) + len(pattern) < _LONGEST_PATTERN:
            patterns[-1] += f"|{pattern}"
        else:
            patterns.append(pattern)
    return [*patterns]


class _Match(NamedTuple):
    """The greater is the better."""

    is_table: bool  # a topic is often named after the table that it is a copy of
    parts: int  # how many last parts agree
    has_columns: bool  # that agree
    is_stored: bool  # the table is under a store's address
    is_written: bool


def _stand_ins(same: list[Named], kept: Collection[Named], evidence: _Evidence) -> Iterator[Suggestion]:
    """Takes datasets with one last part. Stores' names go first and tools' sources last, since rules do not
    chain: a name that fits one which has gone to another goes there too."""
    turns: dict[tuple[bool, ...], list[Named]] = defaultdict(list)
    for each in same:
        if each not in kept:
            is_a_source = each.is_a_tools and not evidence.is_written(each)
            turns[each.is_a_tools, is_a_source, not each.may_lack_a_part].append(each)
    gone: dict[Name, Named] = {}
    for _, turn in sorted(turns.items()):
        for own, match, like, twin in list(_twins(turn, same, gone, evidence)):
            gone[own.canonical] = twin
            columns = evidence.shared_columns(own, like)
            lines = [
                f"{own.name} in {own.namespace} may be a tool's name for {like.name} in {like.namespace}.",
                *([f"It reads {own.stands_for}."] if own.stands_for not in (None, own.name) else []),
                f"Both end in {'.'.join(reversed(own.parts[: match.parts]))}, and neither feeds the other. "
                + (
                    f"Their columns agree, with {columns:,} in common."
                    if columns
                    else "No columns could be compared."
                ),
                *([f"Another rule takes that to {twin.name}."] if twin != like else []),
            ]
            sent = literal(own.namespace), literal(own.name)
            yield Suggestion(
                Rule("dataset", 0, *sent, _replacement(twin.namespace), _replacement(twin.name)), lines
            )


def _twins(
    turn: list[Named], same: list[Named], gone: Mapping[Name, Named], evidence: _Evidence
) -> Iterator[tuple[Named, _Match, Named, Named]]:
    """Each with the one table that fits it best and where that has gone, unless another name of its own
    namespace fits the table as well."""
    chosen: dict[Named, tuple[_Match, Named, Named]] = {}
    kinds: dict[str, list[Named]] = defaultdict(list)
    for each in same:
        kinds[each.scheme].append(each)
    for own in turn:
        matches = [
            (match, like, gone.get(like.canonical, like))
            for like in _rivals(own, kinds, evidence)
            if (match := _match(own, like, evidence))
        ]
        related = evidence.lineage_of(own) if matches else set()
        matches = [each for each in matches if related.isdisjoint(table.canonical for table in each[1:])]
        most = max((match for match, *_ in matches), default=None)
        best = [each for each in matches if each[0] == most]
        if len({twin.canonical for *_, twin in best}) == 1:
            chosen[own] = min(best, key=lambda each: (each[1][1:3] != each[2].canonical, each[1][:3]))

    by_twin: dict[tuple[str, Name], list[tuple[_Match, Name]]] = defaultdict(list)
    for own, (match, _, twin) in chosen.items():
        by_twin[own.namespace, twin.canonical].append((match, own.canonical))
    for own, (match, like, twin) in chosen.items():
        rivals = by_twin[own.namespace, twin.canonical]
        is_beaten = any(fit >= match and other != own.canonical for fit, other in rivals)
        if twin not in chosen and own not in gone.values() and not is_beaten:
            yield own, match, like, twin


def _rivals(own: Named, kinds: Mapping[str, list[Named]], evidence: _Evidence) -> Iterator[Named]:
    """The datasets that it may stand for. Two clusters of one kind are for `_hosts`."""
    if own.is_a_tools or not evidence.is_written(own):
        for scheme, alike in kinds.items():
            if scheme != own.scheme:
                yield from alike
            elif scheme in _EMBEDDED:
                yield from (each for each in alike if each.namespace != own.namespace)
    if own.may_lack_a_part:
        for each in kinds[own.scheme]:
            if each.canonical_namespace == own.canonical_namespace and own.parts[1:] in _containers(each):
                yield each


def _containers(table: Named) -> list[list[str]]:
    """Its schema; and its database, if that schema is where names are looked up by default."""
    match table.parts:
        case [_, schema, database, *_] if "/" not in table.name:
            return [[schema], [database]] if schema in _DEFAULT_SCHEMAS else [[schema]]
    return []


def _match(own: Named, table: Named, evidence: _Evidence) -> _Match | None:
    """How well a name that a tool gave, or that nobody writes, fits a table. None if it cannot be that."""
    is_written, is_stored = evidence.is_written(table), not table.is_a_tools
    is_real = is_stored and table.scheme not in _ENGINES
    is_table = table.scheme not in _TOPICS
    if (columns := evidence.shared_columns(own, table)) == 0:
        return None
    differences = (
        n for n, pair in enumerate(zip(own.parts, table.parts, strict=False)) if pair[0] != pair[1]
    )
    parts = next(differences, min(len(own.parts), len(table.parts)))
    if own.is_a_tools:
        fits = is_stored or (is_written and not evidence.is_written(own))
    elif own.canonical_namespace == table.canonical_namespace:
        fits = True
    elif own.scheme in _ENGINES:
        fits = is_table and (is_real or (is_written and is_stored))
    else:  # any two stores may have a table of one name, but an engine writes files too
        is_its_file = table.scheme in _ENGINES and "/" in own.name
        fits = is_written and is_stored and columns is not None and (parts > 1 or is_its_file)
    return _Match(is_table, parts, columns is not None, is_stored, is_written) if fits else None
