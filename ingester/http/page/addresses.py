"""The address of each view.

All views lie side by side and every link is relative, so the page works under any prefix with no setting.
Names go in the query, where no proxy takes their slashes or dots for a path.
"""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal, Self
from urllib.parse import quote, urlencode
from uuid import UUID

from aiohttp import web

from ingester.http import parameters
from ingester.queries.edges import Period
from ingester.queries.graph import Node
from ingester.queries.labels import Label

Direction = Literal["both", "upstream", "downstream"]
DIRECTIONS: tuple[Direction, ...] = ("upstream", "both", "downstream")
DEFAULT_DEPTH, DEEPEST = 3, 50
MOST_CHOSEN = 50  # nodes expanded or picked out of a group, in one address


def address(view: str, **query: Any) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{view}?{urlencode(given, safe='/:,', quote_via=quote)}" if given else view


def dataset(namespace: str, name: str) -> str:
    return address("dataset", namespace=namespace, name=name)


def job(namespace: str, name: str) -> str:
    return address("job", namespace=namespace, name=name)


def schema(namespace: str, prefix: str = "") -> str:
    """The graph of the datasets whose names begin so, and of what feeds them."""
    return View(namespace, prefix, depth=1, of_schema=True).address()


def run(run_id: UUID) -> str:
    return address("run", id=run_id)


def incident(incident_id: UUID) -> str:
    return address("incident", id=incident_id)


def incidents(owner: str | None = None, *, closed: bool = False) -> str:
    return address("./", owner=owner, closed="true" if closed else None)


@dataclass(frozen=True)
class View:
    """What the three tabs of a dataset or job show. It is all in the address, so any view can be shared."""

    namespace: str
    name: str
    of_job: bool = False
    column: str | None = None
    depth: int = DEFAULT_DEPTH
    direction: Direction = "both"
    old: bool = False
    as_of: datetime | None = None
    expanded: tuple[str, ...] = ()  # keys of one side of a node
    picked: tuple[str, ...] = ()  # keys of nodes taken out of a group
    selected: str | None = None  # the key of the node, group or edge in the panel
    find: str | None = None  # narrows the panel's list
    of_schema: bool = False  # the name is how those of the datasets begin, and may be empty
    tag: str | None = None  # these two narrow the graph
    owner: str | None = None
    part: int = 1  # of a job or schema with more datasets than a picture holds

    @classmethod
    def of(cls, request: web.Request) -> Self:
        job, schema = parameters.text(request, "job"), parameters.text(request, "schema")
        of_schema = request.path.startswith("/graph") and job is None and not parameters.text(request, "name")
        of_schema &= bool(schema or parameters.text(request, "namespace"))
        return cls(
            namespace=parameters.text(request, "namespace") or "",
            name=(schema or "") if of_schema else job or parameters.required(request, "name"),
            of_job=job is not None,
            column=None if job or of_schema else parameters.text(request, "column"),
            depth=parameters.integer(request, "depth", DEFAULT_DEPTH, least=1, most=DEEPEST),
            direction=parameters.choice(request, "direction", DIRECTIONS) or "both",
            old=parameters.flag(request, "old"),
            as_of=parameters.moment(request, "as_of"),
            expanded=_keys(request, "expand"),
            picked=_keys(request, "pick"),
            selected=parameters.text(request, "select"),
            find=parameters.text(request, "find"),
            of_schema=of_schema,
            part=parameters.integer(request, "part", 1, least=1),
            tag=(parameters.text(request, "tag") or "").strip() or None,
            owner=(parameters.text(request, "owner") or "").strip() or None,
        )

    @property
    def subject(self) -> Node:
        """The dataset or the job."""
        return Node(self.namespace, self.name)

    @property
    def of_dataset(self) -> bool:
        return not (self.of_job or self.of_schema)

    @property
    def labels(self) -> list[Label]:
        return [Label(kind, text) for kind, text in (("tag", self.tag), ("owner", self.owner)) if text]

    @property
    def period(self) -> Period:
        return Period(self.old, self.as_of)

    @property
    def sides(self) -> list[bool]:
        """For each direction that is shown, whether it is upstream."""
        return {"both": [True, False], "upstream": [True], "downstream": [False]}[self.direction]

    def address(self, page: str = "graph", **changes: Any) -> str:
        view = replace(self, **changes) if changes else self
        named = "schema" if view.of_schema else "job" if view.of_job and page != "job" else "name"
        return address(
            page,
            namespace=view.namespace,
            **{named: view.name},
            column=view.column,
            depth=None if view.depth == DEFAULT_DEPTH else view.depth,
            direction=None if view.direction == "both" else view.direction,
            old="true" if view.old else None,
            as_of=view.as_of and view.as_of.isoformat().replace("+00:00", "Z"),
            part=view.part if view.part > 1 else None,
            tag=view.tag,
            owner=view.owner,
            expand=",".join(view.expanded[-MOST_CHOSEN:]),
            pick=",".join(view.picked[-MOST_CHOSEN:]),
            select=view.selected,
            find=view.find,
        )

    def around(self, namespace: str, name: str, column: str | None = None) -> "View":
        """The same choices, on another dataset."""
        kept = (self.depth, self.direction, self.old, self.as_of)
        return View(namespace, name, False, column, *kept, tag=self.tag, owner=self.owner)


def _keys(request: web.Request, name: str) -> tuple[str, ...]:
    keys = tuple(dict.fromkeys(filter(None, (parameters.text(request, name) or "").split(","))))
    if len(keys) > MOST_CHOSEN:
        raise parameters.bad(name, f"takes at most {MOST_CHOSEN} keys")
    return keys
