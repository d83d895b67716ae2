"""Which names are one dataset or job. A name is a (namespace, name), and a node is a canonical name."""

import re
import string
import tomllib
from dataclasses import dataclass
from functools import cached_property

SYNONYMS = {"s3a": "s3", "s3n": "s3", "gcs": "gs", "abfs": "abfss", "wasb": "wasbs", "postgresql": "postgres"}
SYNONYMS |= {"sqlserver": "mssql"}
PORTS = {
    "postgres": 5432,
    "mysql": 3306,
    "hive": 9083,
    "kafka": 9092,
    "hdfs": 8020,
    "trino": 8080,
    "mssql": 1433,
}
FILE_SYSTEMS = {"file", "hdfs", "abfss", "dbfs"}
OBJECT_STORES = {"s3", "gs", "wasbs"}
IGNORING_CASE = {"postgres", "snowflake", "hive", "trino", "mssql"}
NEEDING_NO_HOST = {"file", "dbfs", "bigquery"}
KNOWN = {
    *PORTS,
    *FILE_SYSTEMS,
    *OBJECT_STORES,
    *IGNORING_CASE,
    *NEEDING_NO_HOST,
    "inmemory",
}  # that the tests use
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
    if known == "kafka":
        rest = rest.replace("PLAINTEXT://", "")
    authority, slash, path = rest[2:].partition("/") if rest.startswith("//") else ("", "", rest)
    path = (slash + path).rstrip("/")
    if known in FILE_SYSTEMS | OBJECT_STORES:
        path = re.sub("/+", "/", path)

    user, at, host = authority.rpartition("@")
    unless_a_user = "" if known or ":" in user else user + at
    user = fold(user) + at if known in ("abfss", "wasbs") else unless_a_user
    host = ",".join(sorted({normal_host(each, known) for each in fold(host).split(",")}))
    if known in NEEDING_NO_HOST and not user + host:
        return f"{scheme}:{path}".removesuffix(":"), known
    return f"{scheme}://{user}{host}{path}", known


def normal_host(sent, store):
    host, port = re.fullmatch(r"(.*?)(:\d+)?", sent).groups("")
    host = "localhost" if host in ("127.0.0.1", "[::1]") else host
    if store in ("snowflake", "trino") and port == ":443":
        port = ""
    if store == "snowflake":
        host = host.removesuffix(".snowflakecomputing.com")
    return host + (f":{PORTS[store]}" if host and not port and store in PORTS else port)


def is_part(folder):
    key, _, value = folder.partition("=")
    stem, dot, extension = folder.removeprefix("part-").partition(".")
    is_glob = set(stem) == {"*"} and (not dot or re.fullmatch(r"(csv\.)*[A-Za-z*]+", extension))
    return bool(key and value and "=" not in value) or bool(is_glob)


def bare(part, store, marks=('""', "``")):
    """One part of a name, without quotes if the store reads it the same."""
    inner = part[1:-1]
    if not inner or part[0] + part[-1] not in marks or set(inner) & set("".join(marks)):
        return part
    wrong_case = {"postgres": string.ascii_uppercase, "snowflake": string.ascii_lowercase}.get(store, "")
    return part if part[0] == '"' and set(inner) & set(wrong_case) else inner


def table_name(name, store, folds):
    if store == "bigquery":
        name = name.replace("`", "")
    marks = ('""', "``", "[]") if folds else ('""', "``")
    name = "".join(bare(part, folds and store, marks) for part in re.split("([./])", name))
    if not folds:
        return name
    keeps_quoted = store in ("postgres", "snowflake")
    return '"'.join(each if n % 2 and keeps_quoted else fold(each) for n, each in enumerate(name.split('"')))


def last_part(name):
    return re.split("[./]", re.sub(r'["`\[\]]', "", name).rstrip("/"))[-1].lower()


@dataclass
class Spelling:
    ruled: tuple[str, str]
    key: tuple[str, str]
    whole: tuple[str, str]
    normal: tuple[str, str]
    temporary: bool
    case_sensitive: bool
    is_path: bool
    ignores_symlinks: bool


class Names:
    """`rules` is the text of a rules file, or what TOML makes of it."""

    def __init__(self, rules, named, mentioned, links, warehouses):
        self.rules = tomllib.loads(rules) if isinstance(rules, str) else rules or {}
        self.named = set(named)
        self.links = links
        self.warehouses = warehouses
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
            whole = normal = name = table_name(name, store, not cased)
        elif store in FILE_SYSTEMS | OBJECT_STORES:
            folders = [each for each in name.split("/") if each]
            name = "/".join(folders)
            if "*" in name.rpartition("/")[2] or not name.endswith(DATA_FILES):
                while len(folders) > 1 and is_part(folders[-1]):
                    folders.pop()
            whole = "/".join(folders)
            normal = "/" * (not whole or (store in FILE_SYSTEMS and normal.startswith("/"))) + whole
        else:
            whole = normal = name = table_name(name, store, False)
            if namespace == "bigquery":
                whole = normal = re.sub(r"\$\d+$", "", name)
        is_path = store in FILE_SYSTEMS | OBJECT_STORES and (
            "/" in name or "/" not in namespace.replace("://", "")
        )
        names = ((namespace, each) for each in (name, whole, normal))
        temporary = rule.get("temporary", False) or namespace == "inmemory://"
        return Spelling(ruled, *names, temporary, cased, is_path, rule.get("ignore_symlinks", False))

    def label(self, whole):
        same = [each for each in self.spelled.values() if each.whole == whole]
        if len({each.ruled for each in same}) == 1:
            return same[0].ruled
        return min((each.normal for each in same), key=lambda n: not n[1].startswith("/"), default=None)

    @cached_property
    def joining(self):
        """Each symlink that joins names: its ends, what kind it really is, and its dataset's warehouse."""
        found = []
        for name, alias, kind in self.links:
            own, other = ends = self.spelled[name], self.spelled[alias]
            is_local = any(each.ruled[1].startswith("default_catalog.default_database.") for each in ends)
            if not (is_local or own.ignores_symlinks or other.ignores_symlinks):
                is_location = kind == "TABLE" and other.is_path and not own.is_path
                found.append((*ends, "LOCATION" if is_location else kind, self.warehouses.get(name)))
        return found

    def linked(self, kind):
        return [(own, alias) for own, alias, of, _ in self.joining if of == kind]

    def least_table(self, key):
        tables = []
        for own, alias, kind, warehouse in self.joining:
            doubled = own.is_path and re.fullmatch(r"(.*?([^/]+\.db)/)\2/([^/]+)", own.whole[1])
            if kind == "TABLE" and alias.key == key and doubled and key[0].endswith(f"/{doubled[2]}"):
                tables += filter(self.label, [(own.whole[0], doubled[1] + doubled[3])])
            if kind == "TABLE" and own.key == key:
                rivals = [
                    (o, w) for o, a, k, w in self.joining if k == "TABLE" and a.whole == alias.whole and w
                ]
                if len({w for _, w in rivals}) < 2:
                    tables.append(alias.whole)
                elif warehouse:
                    tables.append(min(o.whole for o, w in rivals if w == warehouse))
        return min(tables, key=self.label, default=None)

    def namesake(self, key):
        """The table of the key's only location, in another store and with the same last part."""
        places = {
            a.key for own, a in self.linked("LOCATION") if key == own.key == own.whole and not own.is_path
        }
        if len(places) == 1 and (table := self.least_table(*places)) and table[0] != key[0]:
            return table if last_part(self.label(table)[1]) == last_part(self.label(key)[1]) else None
        return None

    def holder(self, key):
        def claimant(owner):
            return self.least_table(owner.key) or owner.whole

        located = self.linked("LOCATION")
        claimants = {claimant(owner) for owner, alias in located if alias.key == key} or {
            *(claimant(owner) for owner, alias in located if alias.whole == key),
            *(claimant(owner) for owner, _ in self.linked("TABLE") if owner.whole == key),
        }
        if table := self.least_table(key):
            return table
        return self.namesake(key) if not claimants else claimants.pop() if len(claimants) == 1 else None

    def node_of(self, spelling):
        chain = [self.holder(spelling.key) or spelling.whole]
        while (after := self.holder(chain[-1]) or chain[-1]) not in chain:
            chain.append(after)
        return min(map(self.label, chain[chain.index(after) :]))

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
            if self.spelled[owner].ignores_symlinks or self.spelled[alias].ignores_symlinks:
                continue
            if self.spelled[alias].key == spelling.key and (kind != "LOCATION" or not is_named):
                found.add(self.nodes[owner])
        return found - {None}


class Naming:
    """The part of a history that names things. It needs `rules`, `datasets`, `links()`, `mentioned()` and
    `latest_facet()`."""

    @cached_property
    def names(self):
        catalogs = {name: self.latest_facet(name, "catalog") for name in self.datasets}
        warehouses = {name: c.get("warehouseUri") for name, c in catalogs.items() if c.get("type") == "rest"}
        return Names(self.rules, self.datasets, self.mentioned(), self.links(), warehouses)

    def canonical(self, name):
        return self.names.nodes.get(name) or self.names.node_of(self.names.spell(name)) or name

    def canonical_job(self, job):
        return job and self.names.ruled("job", job)[1]

    def nodes_named(self, name):
        """Where a walk from this name starts."""
        return self.names.nodes_named(name)

    def is_temporary(self, node):
        return any(
            self.names.spelled[each].temporary
            or "TEMPORARY" in self.latest_facet(each, "datasetType").values()
            for each in self.names.members(node)
        )

    def ignores_case(self, node):
        cased = any(self.names.spelled[each].case_sensitive for each in self.names.members(node))
        return normal_namespace(node[0])[1] in IGNORING_CASE and not cased
