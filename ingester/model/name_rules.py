"""A site's rules for the names of its datasets and jobs."""

from typing import NamedTuple

from ingester.model.toml import toml_table

ACTIONS = {
    "dataset": ("to_namespace", "to_name", "temporary", "case_sensitive", "ignore_symlinks"),
    "job": ("to_namespace", "to_name"),
}


class Rule(NamedTuple):
    """One `[[dataset]]` or `[[job]]` of a rules file. `position` counts those of its kind, from 1."""

    kind: str
    position: int
    namespace: str | None = None
    name: str | None = None
    to_namespace: str | None = None
    to_name: str | None = None
    temporary: bool = False
    case_sensitive: bool = False
    ignore_symlinks: bool = False

    def __str__(self) -> str:
        return f"[[{self.kind}]] rule {self.position}"

    def settings(self) -> dict[str, str | bool]:
        """Its keys in a file. An exception, which changes nothing, still needs one action."""
        given = {key: getattr(self, key) for key in self._field_defaults}
        given = {key: value for key, value in given.items() if value is not None and value is not False}
        return given if given.keys() & ACTIONS[self.kind] else given | {"temporary": False}

    def toml(self) -> str:
        return toml_table(self.kind, self.settings())
