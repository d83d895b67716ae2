"""The order of a DAG's tasks as a picture, each with how it last ended."""

from collections.abc import Collection
from typing import NamedTuple

from ingester.http.page.drawing.layout import Box, Size, lay_out
from ingester.http.page.drawing.picture import NAME, PADDING, WIDEST
from ingester.http.page.drawing.text import told_apart, width
from ingester.http.page.drawing.wires import HEAD, Route, route
from ingester.http.page.wording import under
from ingester.queries.graph import Node
from ingester.queries.jobs import JobFamily
from ingester.queries.neighbourhood import MOST_EDGES, MOST_NODES, key

_NARROWEST = 120  # that holds any note
_OUTCOMES = {
    "COMPLETE": "Complete",
    "FAIL": "Failed",
    "ABORT": "Aborted",
    "SKIPPED": "Skipped",
    "START": "Started",
    "RUNNING": "Running",
}


class Task(NamedTuple):
    job: Node
    box: Box
    name: str
    after: list[Node]
    note: str
    look: str  # a class of `drawing.css`
    is_known: bool  # a task that never ran has no page


class Tasks(NamedTuple):
    size: Size
    cards: list[Task]
    wires: list[Route]


def ordered_jobs(family: JobFamily) -> list[Node]:
    """With the tasks of a DAG come those of its latest run that wait for nothing."""
    jobs = dict.fromkeys(end for each in family.details.order for end in each.ends)
    if any(each.job in jobs for each in family.children):
        latest = [run.run_id for run in family.details.runs[:1]]
        jobs |= {each.job: None for each in family.children if each.parent_run_id in latest}
    return list(jobs)


def draw_tasks(job: Node, family: JobFamily, known: Collection[Node]) -> Tasks | None:
    """Nothing, if no order is known or a picture cannot hold it."""
    pairs, jobs = [each.ends for each in family.details.order], ordered_jobs(family)
    if not pairs or len(jobs) > MOST_NODES or len(pairs) > MOST_EDGES:
        return None
    short = {each: under(under(each.name, job.name), family.details.parent_name) for each in jobs}
    names = told_apart(short.values(), NAME, WIDEST - 2 * PADDING)
    sizes = {
        key(each): Size(max(_NARROWEST, int(width(names[short[each]], NAME)) + 2 * PADDING + 1), HEAD)
        for each in jobs
    }
    ends = [(key(first), key(then)) for first, then in pairs]
    layout = lay_out(sizes, ends)
    after: dict[Node, list[Node]] = {each: [] for each in jobs}
    for first, then in pairs:
        after[then].append(first)
    states = _states(job, family, [each for each in jobs if each not in known])
    return Tasks(
        layout.size,
        [
            Task(
                each,
                layout.boxes[key(each)],
                names[short[each]],
                after[each],
                *states.get(each, ("", "")),
                each in known,
            )
            for each in jobs
        ],
        [route(layout.boxes[a], HEAD / 2, layout.lanes[a, b], layout.boxes[b], HEAD / 2) for a, b in ends],
    )


def _states(job: Node, family: JobFamily, unknown: Collection[Node]) -> dict[Node, tuple[str, str]]:
    """A note and a look for each, in the job's latest run."""
    latest = next(iter(family.details.runs), None)
    found = dict.fromkeys(unknown, ("No run is known", "aside"))
    found[job] = (_OUTCOMES.get(latest.outcome, "") if latest else "", "focus")
    for each in family.children:
        if not latest or each.parent_run_id != latest.run_id:
            found[each.job] = ("Not yet run" if latest and latest.is_open else "Did not run", "aside")
        else:
            found[each.job] = (
                ("Failed", "failed") if each.has_failed else (_OUTCOMES.get(each.outcome, ""), "")
            )
    return found
