"""A few facts about each of many datasets or jobs, in one statement, to label a picture or a list."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ingester.queries.edges import unzipped
from ingester.queries.graph import APPLICATION_TYPES, Node
from ingester.queries.pool import Snapshot, sql


class JobGlance(NamedTuple):
    parent_namespace: str | None
    parent_name: str | None
    application: str | None  # the parent's name, if this is one statement of a Spark application


async def description(snapshot: Snapshot, dataset: Node) -> str | None:
    text: str | None = await snapshot.value(sql("page/description"), dataset.namespace, dataset.name)
    return text


async def jobs(snapshot: Snapshot, names: Sequence[Node]) -> dict[Node, JobGlance]:
    """A job that is not known has no entry."""
    rows = await snapshot.connection.fetch(sql("page/job_glances"), *unzipped(names), APPLICATION_TYPES)
    return {names[row[0] - 1]: JobGlance(*row[1:]) for row in rows}


async def temporary(snapshot: Snapshot, nodes: Sequence[Node]) -> set[Node]:
    """Those that a site's rules say are not to be shown."""
    return set(await snapshot.rows(Node, sql("page/temporary"), *unzipped(nodes)))


class Work(NamedTuple):
    """Of a job and the jobs under it, by canonical names."""

    jobs: set[Node]
    inputs: list[Node]
    outputs: list[Node]
    cut: bool


async def work(snapshot: Snapshot, job: Node, most: int | None, *, current: bool = False) -> Work:
    """`most` limits the datasets on each side. Unless `current`, they are all that it has ever had."""
    found: dict[str, list[Node]] = defaultdict(list)
    totals = {}
    for kind, *name, total in await snapshot.connection.fetch(
        sql("page/work"), job.namespace, job.name, most, current
    ):
        found[kind].append(Node(*name))
        totals[kind] = total
    cut = most is not None and totals.get("output", totals.get("input", 0)) > most
    return Work(set(found["job"]), found["input"], found["output"], cut)


async def under(snapshot: Snapshot, namespace: str, prefix: str, most: int | None) -> list[Node]:
    """The datasets of a schema or folder, by name."""
    rows = await snapshot.connection.fetch(sql("page/under"), namespace, prefix, most)
    return [Node(namespace, name) for (name,) in rows]
