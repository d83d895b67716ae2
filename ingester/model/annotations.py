"""What a site says of its datasets, jobs and edges, where producers have left it out or got it wrong."""

from typing import NamedTuple

from ingester.model.toml import Value, toml_table

NEVER = "never"  # as `expect_every`


class Entry(NamedTuple):
    """One table of an annotations file. `position` counts those of its kind, from 1. None is not said."""

    kind: str  # dataset, job or edge
    position: int
    namespace: str | None = None  # these two are patterns
    name: str | None = None
    source: list[str] | None = None  # a namespace and a name
    target: list[str] | None = None
    owners: list[str] | None = None
    fields: list[str] | None = None  # that the tags are for, rather than the whole dataset
    tags: list[list[str]] | None = None  # each key and value
    description: str | None = None
    expect_every: str | None = None
    hidden: bool | None = None
    dashboard: bool | None = None

    def __str__(self) -> str:
        return f"[[{self.kind}]] entry {self.position}"

    def settings(self) -> dict[str, Value]:
        """Its keys in a file."""
        given = {key: value for key in self._field_defaults if (value := getattr(self, key)) is not None}
        for end in given.keys() & {"source", "target"}:
            given[end] = dict(zip(("namespace", "name"), given[end], strict=True))
        return given | ({"tags": dict(given["tags"])} if self.tags else {})

    def toml(self) -> str:
        return toml_table(self.kind, self.settings())
