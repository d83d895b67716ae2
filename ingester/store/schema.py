"""The files of `schemas/`, as this release has them."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path

from ingester.settings.resources import SCHEMAS

# Raise it whenever the same events would give other facts. A database is then rebuilt after its upgrade.
RULES_VERSION = 5
# Raise it whenever the same facts would give another catalog. An upgrade makes that again from them.
CATALOG_VERSION = 2

MIGRATIONS: dict[int, Path] = {
    int(path.name.partition("_")[0]): path for path in sorted((SCHEMAS / "migrations").glob("*.sql"))
}
OLDEST, LATEST = min(MIGRATIONS) - 1, max(MIGRATIONS)  # the first release's version, and ours
# What a migration can do before it stops anyone. Such a file defines `store.work_ahead`.
AHEAD = {
    number: ahead
    for number, path in MIGRATIONS.items()
    if (ahead := path.parent / "ahead" / path.name).exists()
}
_ORDER = tomllib.loads((SCHEMAS / "sql" / "order.toml").read_text(encoding="utf-8"))
TABLES, ROUTINES = (
    [SCHEMAS / "sql" / f"{name}.sql" for name in _ORDER[kind]] for kind in ("tables", "routines")
)


def read(paths: Iterable[Path]) -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


@cache
def routines_checksum() -> str:
    return sha256(f"{RULES_VERSION} {CATALOG_VERSION}\n{read(ROUTINES)}".encode()).hexdigest()[:16]


def names_made(paths: Iterable[Path], schema: str) -> list[str]:
    """The views, functions and types that these files make in a schema."""
    made = rf"^CREATE (?:OR REPLACE )?(?:VIEW|FUNCTION|PROCEDURE|TYPE) {schema}\.(\w+)"
    return re.findall(made, read(paths), re.MULTILINE)


def names_dropped(paths: Iterable[Path]) -> list[str]:
    """What these migrations drop themselves, tables aside, and so may still use."""
    statements = re.findall(r"^DROP (?:FUNCTION|TYPE|VIEW) [^;]*", read(paths), re.MULTILINE)
    return re.findall(r"store\.(\w+)", " ".join(statements))
