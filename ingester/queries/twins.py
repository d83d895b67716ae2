"""Guesses which names are one dataset or job, and words each guess as a rule for a person to judge."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import re2

from ingester.model.name_rules import Rule
from ingester.parsing.name_patterns import literal
from ingester.parsing.name_rules import MOST_RULES
from ingester.queries.names import rules_in_force
from ingester.queries.pool import Snapshot, sql

_DAY = r"(?:19|20)\d\d(?P<mark>[-_/]?)(?:0[1-9]|1[0-2])(?P=mark)(?:0[1-9]|[12]\d|3[01])"
_VARYING = re.compile(
    r"(?<![0-9A-Za-z])(?:"
    r"(?P<uuid>[0-9a-fA-F]{8}(?:[-_]?[0-9a-fA-F]{4}){3}[-_]?[0-9a-fA-F]{12})"
    r"|(?P<query>\d{8}_\d{6}_\d{5}_[a-z0-9]{5})"
    rf"|{_DAY}(?:[T_-]?\d\d(?:[:-]?\d\d){{0,2}})?"
    r")(?![0-9A-Za-z])",
    re.ASCII,
)
_SCRATCH = re.compile(r"(?<![a-z])(?:te?mp|temporary|staging|scratch)(?![a-z])", re.IGNORECASE)
_LONGEST_NAME = 300  # so that its pattern is within the limits
_COMPARED = 5  # tables of each pair of hosts


class Named(NamedTuple):
    kind: str
    namespace: str
    name: str
    canonical_namespace: str
    canonical_name: str

    @property
    def canonical(self) -> tuple[str, str]:
        return self.canonical_namespace, self.canonical_name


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
    hosts = await _hosts(snapshot, [each for each in names if each.kind == "dataset"])
    moved = {(rule.kind, rule.namespace): rule.to_namespace for rule, _ in hosts}
    series = [
        Suggestion(rule._replace(to_namespace=moved.get((rule.kind, rule.namespace))), evidence)
        for rule, evidence in _series(names)
    ]
    return rules, [*series, *hosts][: MOST_RULES - len(rules)]


def _series(names: list[Named]) -> Iterator[Suggestion]:
    """Names that differ only by a date, a UUID or a query's id; the longest series first."""
    taken = {each[:3] for each in names}
    series: dict[tuple[str, str, str], list[Named]] = defaultdict(list)
    for each in names:
        if _VARYING.search(each.name):
            series[each.kind, each.namespace, _pattern(each.name)].append(each)
    for (kind, namespace, pattern), members in sorted(series.items(), key=lambda item: -len(item[1])):
        if len({each.canonical for each in members}) == 1 or len(pattern) > 3 * _LONGEST_NAME:
            continue
        first = members[0].name
        evidence = [f"{len(members):,} {kind}s differ only by a date or an id:", first, members[-1].name]
        rule = Rule(kind, 0, literal(namespace), pattern)
        if kind == "dataset" and _SCRATCH.search(first):
            evidence.append("They look like staging paths, so walks would pass through them.")
            yield Suggestion(rule._replace(temporary=True), evidence)
            continue
        stem = re.sub(r"[-_./=]*\0|^(?:\0[-_./]*)+", "", _VARYING.sub("\0", first)).lstrip("-_.")
        stem = stem or ("queries" if kind == "job" else "dated")
        if (kind, namespace, stem) in taken:
            evidence.append(f"{stem} exists already, and would become one with them.")
        taken.add((kind, namespace, stem))
        yield Suggestion(rule._replace(to_name=stem.replace("\\", "\\\\")), evidence)


def _pattern(name: str) -> str:
    parts, end = [], 0
    for found in _VARYING.finditer(name):
        if found["uuid"]:
            shape = "[0-9a-fA-F_-]{32,36}"
        elif found["query"]:
            shape = r"\d{8}_\d{6}_\d{5}_\w+"
        else:
            shape = re.sub(r"\d+", lambda digits: rf"\d{{{len(digits[0])}}}", found[0])
        parts += [literal(name[end : found.start()]), shape]
        end = found.end()
    return "".join([*parts, literal(name[end:])])


async def _hosts(snapshot: Snapshot, datasets: list[Named]) -> list[Suggestion]:
    """Hosts of one kind that have the same tables. The one with the most datasets keeps its name."""
    sizes = Counter(each.namespace for each in datasets)
    namesakes: dict[tuple[str, str], list[Named]] = defaultdict(list)
    for each in datasets:
        scheme, is_url, _ = each.namespace.partition("://")
        if is_url and "." in each.name and "/" not in each.name:
            namesakes[scheme.lower().replace("postgresql", "postgres"), each.name.lower()].append(each)
    shared: dict[tuple[str, str], list[tuple[Named, Named]]] = defaultdict(list)
    for same in namesakes.values():
        main = min(same, key=lambda each: (-sizes[each.namespace], len(each.namespace), each.namespace))
        for each in same:
            if each.namespace != main.namespace and each.canonical != main.canonical:
                shared[each.namespace, main.namespace].append((each, main))

    found: dict[str, Suggestion] = {}
    kept: set[str] = set()  # rules do not chain, so no host is both renamed and a new name
    for (host, main_host), pairs in sorted(shared.items(), key=lambda item: -len(item[1]))[:MOST_RULES]:
        if host in found or host in kept or main_host in found:
            continue
        if (columns := await _compare(snapshot, pairs[:_COMPARED])) is not None:
            evidence = [
                f"{len(pairs):,} of the {sizes[host]:,} tables on {host} are also on {main_host},",
                f"such as {pairs[0][0].name}. {columns}",
                "A replica looks like this, but so does a test copy.",
            ]
            rule = Rule("dataset", 0, literal(host), to_namespace=main_host.replace("\\", "\\\\"))
            found[host] = Suggestion(rule, evidence)
            kept.add(main_host)
    return list(found.values())


async def _compare(snapshot: Snapshot, pairs: list[tuple[Named, Named]]) -> str | None:
    """What their columns say. None if they differ, or if a job copies one table to the other."""
    agreeing = 0
    for one, other in pairs:
        ((same_columns, is_copy),) = await snapshot.connection.fetch(
            sql("twin_evidence"), one.namespace, other.namespace, one.name, other.name
        )
        if is_copy or same_columns is False:
            return None
        agreeing += bool(same_columns)
    return f"The columns agree in the {agreeing} compared." if agreeing else "No columns could be compared."
