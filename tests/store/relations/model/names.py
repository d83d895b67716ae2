"""Which names are one dataset or job. A name is a (namespace, name), and a node is a canonical name."""

import re
import string
import tomllib
from dataclasses import dataclass
from functools import cached_property

SYNONYMS = {"s3a": "s3", "s3n": "s3", "gcs": "gs", "abfs": "abfss", "wasb": "wasbs", "postgresql": "postgres"}
PORTS = {"postgres": 5432, "mysql": 3306, "hive": 9083, "kafka": 9092, "hdfs": 8020, "trino": 8080}
FILE_SYSTEMS = {"file", "hdfs", "abfss", "dbfs"}
OBJECT_STORES = {"s3", "gs", "wasbs"}
IGNORING_CASE = {"postgres", "snowflake", "hive", "trino"}
NEEDING_NO_HOST = {"file", "dbfs", "bigquery"}
KNOWN = {*PORTS, *FILE_SYSTEMS, *OBJECT_STORES, *IGNORING_CASE, *NEEDING_NO_HOST}  # that the tests use
DATA_FILES = (".csv", ".json", ".parquet")


def fold(text):
    """Only ASCII letters have a case."""
    return text.translate(str.maketrans(string.ascii_uppercase, string.ascii_lowercase))


def normal_namespace(namespace):
    """The normal form, and the scheme if the store is a known one."""
    scheme, colon, rest = namespace.partition(":")
    scheme = SYNONYMS.get(fold(scheme), fold(scheme))
    known = scheme if scheme in (KNOWN if colon else NEEDING_NO_HOST) else None
    if not rest.startswith("//") and not (known and rest[:1] in ("", "/")):
        return namespace, known
    authority, slash, path = rest[2:].partition("/") if rest.startswith("//") else ("", "", rest)
    path = (slash + path).rstrip("/")
    if known in FILE_SYSTEMS | OBJECT_STORES:
        path = re.sub("/+", "/", path)

    user, at, host = authority.rpartition("@")
    unless_a_user = "" if known or ":" in user else user + at
    user = fold(user) + at if known in ("abfss", "wasbs") else unless_a_user
    host, port = re.fullmatch(r"(.*?)(:\d+)?", fold(host)).groups("")
    host = "localhost" if host in ("127.0.0.1", "[::1]") else host
    if host and not port and known in PORTS:
        port = f":{PORTS[known]}"
    if known in NEEDING_NO_HOST and not user + host:
        return f"{scheme}:{path}".removesuffix(":"), known
    return f"{scheme}://{user}{host}{port}{path}", known


def is_part(folder):
    key, _, value = folder.partition("=")
    return bool(key and value and "=" not in value) or "*" in folder


@dataclass
class Spelling:
    ruled: tuple[str, str]
    key: tuple[str, str]
    whole: tuple[str, str]
    normal: tuple[str, str]
    temporary: bool
    case_sensitive: bool


class Names:
    """`rules` is the text of a rules file, or what TOML makes of it."""

    def __init__(self, rules, named, mentioned, links):
        self.rules = tomllib.loads(rules) if isinstance(rules, str) else rules or {}
        self.named = set(named)
        self.links = links
        self.spelled = {name: self.spell(name) for name in {*named, *mentioned}}

    def ruled(self, kind, name):
        """The first rule that matches, and the name that it gives."""
        for rule in self.rules.get(kind, []):
            found = {
                key: re.fullmatch(rule.get(key, ".*"), part, re.ASCII | re.DOTALL)
                for key, part in zip(("namespace", "name"), name, strict=True)
            }
            if all(found.values()):
                return rule, tuple(m.expand(rule.get(f"to_{key}", "")) or m[0] for key, m in found.items())
        return {}, name

    def spell(self, sent):
        rule, ruled = self.ruled("dataset", sent)
        (namespace, store), name = normal_namespace(ruled[0]), ruled[1]
        cased = rule.get("case_sensitive", False)
        whole = normal = name
        if store in IGNORING_CASE:
            cased = cased or self.ruled("dataset", (namespace, name))[0].get("case_sensitive", False)
            whole = normal = name = name if cased or '"' in name else fold(name)
        elif store in FILE_SYSTEMS | OBJECT_STORES:
            folders = [each for each in name.split("/") if each]
            name = "/".join(folders)
            if "*" in name.rpartition("/")[2] or not name.endswith(DATA_FILES):
                while len(folders) > 1 and is_part(folders[-1]):
                    folders.pop()
            whole = "/".join(folders)
            normal = "/" * (not whole or (store in FILE_SYSTEMS and normal.startswith("/"))) + whole
        names = ((namespace, each) for each in (name, whole, normal))
        return Spelling(ruled, *names, rule.get("temporary", False), cased)

    def label(self, whole):
        same = [each for each in self.spelled.values() if each.whole == whole]
        if len({each.ruled for each in same}) == 1:
            return same[0].ruled
        return min((each.normal for each in same), key=lambda n: not n[1].startswith("/"), default=None)

    def linked(self, kind):
        return [(self.spelled[owner], self.spelled[alias]) for owner, alias, of in self.links if of == kind]

    def least_table(self, key):
        tables = [alias.whole for owner, alias in self.linked("TABLE") if owner.key == key]
        return min(tables, key=self.label, default=None)

    def holder(self, key):
        def claimant(owner):
            return self.least_table(owner.key) or owner.whole

        located = self.linked("LOCATION")
        claimants = {claimant(owner) for owner, alias in located if alias.key == key} or {
            *(claimant(owner) for owner, alias in located if alias.whole == key),
            *(claimant(owner) for owner, _ in self.linked("TABLE") if owner.whole == key),
        }
        return self.least_table(key) or (claimants.pop() if len(claimants) == 1 else None)

    def node_of(self, spelling):
        return self.label(self.holder(spelling.key) or self.holder(spelling.whole) or spelling.whole)

    @cached_property
    def nodes(self):
        return {name: self.node_of(spelling) for name, spelling in self.spelled.items()}

    def members(self, node):
        return [name for name, other in self.nodes.items() if other == node]

    def nodes_named(self, name):
        spelling = self.spell(name)
        if spelling.ruled != name and self.members(name):
            return {name}
        is_named = any(self.spelled[each].whole == spelling.whole for each in self.named)
        found = {self.node_of(spelling), name if self.members(name) and name not in self.nodes else None}
        for owner, alias, kind in self.links:
            if self.spelled[alias].key == spelling.key and (kind != "LOCATION" or not is_named):
                found.add(self.nodes[owner])
        return found - {None}


class Naming:
    """The part of a history that names things. It needs `rules`, `datasets`, `links()` and `mentioned()`."""

    @cached_property
    def names(self):
        return Names(self.rules, self.datasets, self.mentioned(), self.links())

    def canonical(self, name):
        return self.names.nodes.get(name) or self.names.node_of(self.names.spell(name)) or name

    def canonical_job(self, job):
        return job and self.names.ruled("job", job)[1]

    def nodes_named(self, name):
        """Where a walk from this name starts."""
        return self.names.nodes_named(name)

    def is_temporary(self, node):
        return any(self.names.spelled[each].temporary for each in self.names.members(node))

    def ignores_case(self, node):
        cased = any(self.names.spelled[each].case_sensitive for each in self.names.members(node))
        return normal_namespace(node[0])[1] in IGNORING_CASE and not cased
