"""The graph around a dataset or a job: as a page, and as an SVG file."""

import asyncio
from datetime import UTC, datetime
from typing import NamedTuple

from aiohttp import web

from ingester.http.page.addresses import View
from ingester.http.page.drawing.picture import Picture, Subject, dataset_of, draw
from ingester.http.page.rendering import download, html, render
from ingester.http.page.views import panels
from ingester.http.page.views.subjects import canonical_view
from ingester.http.page.wording import moment
from ingester.http.reading import snapshot
from ingester.queries import glances
from ingester.queries.edges import Edge, column_edges
from ingester.queries.graph import Node
from ingester.queries.neighbourhood import Neighbourhood, Side, Wishes, neighbourhood
from ingester.queries.pool import Snapshot
from ingester.queries.troubles import Trouble, troubles

_MOST_CENTRES = 60  # of a job's outputs
_MOST_COLUMN_EDGES = 600  # on each side


class _Scene(NamedTuple):
    view: View
    shown: Neighbourhood
    subject: Subject
    jobs: dict[Node, glances.JobGlance]
    troubles: dict[Node, Trouble]

    @property
    def title(self) -> str:
        view = self.view
        then = f", as it was on {moment(view.as_of)}" if view.as_of else ""
        return f"The lineage of {view.subject._replace(field=view.column)}{then}"

    async def drawn(self) -> Picture:
        return await asyncio.to_thread(draw, self.shown, self.subject)


async def page(request: web.Request) -> web.Response:
    asked = View.of(request)
    async with snapshot(request) as reading:
        scene = await _scene(reading, asked)
        view = scene.view
        chosen = panels.chosen_dataset(view, scene.shown)
        about = chosen and await panels.about(reading, chosen)
    picture = await scene.drawn()
    mark = None if view.of_job else scene.subject.marks.get(view.subject)
    return html(
        request,
        "graph.html",
        view=view,
        title=scene.title,
        marks=[mark] if mark else [],
        picture=picture,
        cut=scene.shown.cut,
        labels=scene.subject.job_labels,
        jobs=scene.jobs,
        trouble=chosen and scene.troubles.get(chosen),
        panel=panels.panel(view, scene.shown, picture, about),
        now=datetime.now(UTC),
    )


async def saved(request: web.Request) -> web.Response:
    asked = View.of(request)
    async with snapshot(request) as reading:
        scene = await _scene(reading, asked)
    text = render(
        "saved.svg", picture=await scene.drawn(), title=scene.title, labels=scene.subject.job_labels
    )
    return download(text.lstrip(), "image/svg+xml", f"{scene.view.name} lineage", "svg")


async def _scene(reading: Snapshot, asked: View) -> _Scene:
    view = await canonical_view(reading, asked)
    column = view.subject._replace(field=view.column) if view.column else None
    path, cut = await _path(reading, view, column) if column else ([], False)
    wishes = Wishes(view.expanded, view.picked, {dataset_of(end) for edge in path for end in edge[:2]})

    if view.of_job:
        work = await glances.work(reading, view.subject, _MOST_CENTRES)
        centres, own, cut = work.outputs or work.inputs, work.jobs, work.cut
        depths = _around_job(view, work)
        shown = await neighbourhood(reading, depths, view.period, wishes, own if work.outputs else None)
    else:
        centres, own = [view.subject], set()
        depths = {Side(view.subject, upward): view.depth for upward in view.sides}
        shown = await neighbourhood(reading, depths, view.period, wishes)
    shown.cut |= cut

    named = {edge.job for edges in (path, *shown.edges.values()) for edge in edges if edge.job}
    jobs = await glances.jobs(reading, list(named))
    labels = {job: job.name for job in named} | {
        job: it.application for job, it in jobs.items() if it.application
    }
    marked = await troubles(reading, list(shown.nodes), view.as_of)
    marks = {node: trouble.mark for node, trouble in marked.items()}
    if view.of_job and shown.edges:  # what a job only drops is no part of its lineage
        joined = {end for pair in shown.edges for end in pair}
        joined |= {side.node for side in (*shown.unexplored, *(group.side for group in shown.groups))}
        shown.nodes = {node: None for node in shown.nodes if node in joined or marks.get(node) != "dropped"}
    return _Scene(view, shown, Subject(centres, own, column, path, marks, labels), jobs, marked)


async def _path(reading: Snapshot, view: View, column: Node) -> tuple[list[Edge], bool]:
    """The steps on both sides of a column, and whether a limit left any out."""
    depth = view.depth + len(view.expanded)
    sides = [
        await column_edges(reading, column, up, depth, view.period, _MOST_COLUMN_EDGES) for up in view.sides
    ]
    distinct = {edge._replace(depth=0): None for side in sides for edge in side}  # a cycle lies on both
    return list(distinct), any(len(side) >= _MOST_COLUMN_EDGES for side in sides)


def _around_job(view: View, work: glances.Work) -> dict[Side, int]:
    """The job's own edges are the first step each way. One that writes nothing starts from its inputs."""
    up, down = (view.depth if upward in view.sides else 1 for upward in (True, False))
    if not work.outputs:
        return {Side(node, True): up - 1 for node in work.inputs}
    return {
        Side(node, upward): up if upward else down - 1 for node in work.outputs for upward in (True, False)
    }
