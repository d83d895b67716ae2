"""The graph around a dataset, a job or a schema: as a page, and as an SVG file."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from aiohttp import web

from ingester.http.page.addresses import View
from ingester.http.page.drawing.picture import Picture, Subject, dataset_of, draw
from ingester.http.page.paging import Paged, Pages
from ingester.http.page.rendering import download, html, is_limited, render
from ingester.http.page.views import filters, panels
from ingester.http.page.views.subjects import canonical_view
from ingester.http.page.wording import moment
from ingester.http.reading import snapshot
from ingester.queries import glances, incidents
from ingester.queries.edges import Edge, Period, column_edges
from ingester.queries.graph import Node
from ingester.queries.labels import Label, bearers, labels_of
from ingester.queries.neighbourhood import Neighbourhood, Side, Wishes, neighbourhood, ways_to_matches
from ingester.queries.pool import Snapshot
from ingester.queries.troubles import Trouble, cause, troubles

MOST_CENTRES = 200  # of a job's outputs or a schema's datasets, on one page
_MOST_COLUMN_EDGES = 600  # on each side
_INCIDENTS = 3


class _Scene(NamedTuple):
    view: View
    shown: Neighbourhood
    subject: Subject
    centres: Paged[Node]
    jobs: dict[Node, glances.JobGlance]
    troubles: dict[Node, Trouble]
    labels: list[Label]  # that it could be narrowed by
    matches: int  # of a filter

    @property
    def title(self) -> str:
        view = self.view
        name = str(view.subject._replace(field=view.column)) or view.namespace
        only = "".join(f", with the {kind} {text}" for kind, text in view.labels)
        return f"The lineage of {name}{only}{f', as it was on {moment(view.as_of)}' if view.as_of else ''}"

    async def drawn(self) -> Picture:
        return await asyncio.to_thread(draw, self.shown, self.subject)


async def page(request: web.Request) -> web.Response:
    asked = View.of(request)
    async with snapshot(request) as reading:
        scene = await _scene(reading, asked, Pages(request))
        view = scene.view
        chosen = panels.chosen_dataset(view, scene.shown)
        about = chosen and await panels.about(reading, chosen, view.as_of)
        trouble = scene.troubles.get(chosen) if chosen else None
        blamed = await cause(reading, trouble)
        ids = await incidents.of_dataset(reading, chosen) if chosen and not view.as_of else []
        open_ones = await incidents.by_id(reading, ids[:_INCIDENTS])
    picture = await scene.drawn()
    mark = scene.subject.marks.get(view.subject) if view.of_dataset else None
    return html(
        request,
        "graph.html",
        view=view,
        title=scene.title,
        marks=[mark] if mark else [],
        picture=picture,
        cut=scene.shown.cut,
        centres=scene.centres,
        offered=scene.labels,
        matches=scene.matches,
        labels=scene.subject.job_labels,
        jobs=scene.jobs,
        trouble=trouble,
        cause=blamed,
        incidents=open_ones,
        more_incidents=len(ids) - len(open_ones),
        panel=panels.panel(view, scene.shown, picture, about),
        now=datetime.now(UTC),
    )


async def saved(request: web.Request) -> web.Response:
    asked = View.of(request)
    async with snapshot(request) as reading:
        scene = await _scene(reading, asked, Pages(request))
    then = scene.view.as_of
    remarks = {
        f"As it was on {moment(then or datetime.now(UTC))}": True,
        "Only a part: there is more than one picture can hold": scene.shown.cut or scene.centres.after,
        "Only what its reader may see": is_limited(request),
        **{f"Only with the {kind} {text}": True for kind, text in scene.view.labels},
    }
    text = render(
        "saved.svg",
        picture=await scene.drawn(),
        title=scene.title,
        labels=scene.subject.job_labels,
        remarks=[remark for remark, holds in remarks.items() if holds],
    )
    name = f"{scene.view.name or scene.view.namespace} lineage {then.date() if then else ''}"
    return download(text.lstrip(), "image/svg+xml", name, "svg")


async def _scene(reading: Snapshot, asked: View, pages: Pages) -> _Scene:
    view = await canonical_view(reading, asked)
    column = view.subject._replace(field=view.column) if view.column else None
    path, cut = await _path(reading, view, column) if column else ([], False)
    wanted = [await bearers(reading, label) for label in view.labels]
    labelled = set.intersection(*(each.datasets for each in wanted)) if wanted else set()
    wishes = Wishes(view.expanded, view.picked, {dataset_of(end) for e in path for end in e[:2]})

    work = await _work(reading, view, labelled, pages.reach(MOST_CENTRES, "part"))
    centres = pages.of(
        "part", sorted(work.outputs or work.inputs, key=lambda n: n not in labelled), MOST_CENTRES
    )
    only_jobs = work.jobs if view.of_job and work.outputs else None
    depths = _depths(view, centres.items, are_inputs=not work.outputs)
    own = {view.subject} if view.of_dataset else set()
    if wanted:
        is_wanted = partial(filters.matching, wanted)
        shown, matches = await ways_to_matches(reading, depths, view.period, wishes, only_jobs, is_wanted)
        filters.narrow(shown, matches | own)
    else:
        shown = await neighbourhood(reading, depths, view.period, wishes, only_jobs)
        matches = set(shown.nodes)
    shown.cut |= cut

    named = list({edge.job for edges in (path, *shown.edges.values()) for edge in edges if edge.job})
    offered = await labels_of(reading, list(shown.nodes), named)
    jobs = await glances.jobs(reading, named)
    labels = {job: job.name for job in named} | {
        job: it.application for job, it in jobs.items() if it.application
    }
    marked = await troubles(reading, list(shown.nodes), view.as_of)
    marks = {node: trouble.mark for node, trouble in marked.items()}
    if not view.of_dataset and shown.edges:  # what is dropped and joins nothing is no part of the lineage
        joined = {end for pair in shown.edges for end in pair}
        joined |= {side.node for side in (*shown.unexplored, *(group.side for group in shown.groups))}
        gone = {node for node in shown.nodes if node not in joined and marks.get(node) == "dropped"}
        shown.nodes, matches = {node: None for node in shown.nodes if node not in gone}, matches - gone
    passed, tagged = shown.nodes.keys() - matches - own, {} if column else filters.tagged_columns(wanted)
    subject = Subject(set(centres.items), work.jobs, column, path, marks, labels, passed, tagged)
    return _Scene(view, shown, subject, centres, jobs, marked, offered, len(matches))


async def _work(reading: Snapshot, view: View, labelled: set[Node], most: int) -> glances.Work:
    """The datasets to draw around, as if a job wrote them."""
    if view.of_job:
        return await glances.work(reading, view.subject, None, current=view.period == Period())
    own = [view.subject]
    if view.of_schema:  # those that a filter wants may lie beyond the first `most`
        wanted = [n for n in labelled if n.namespace == view.namespace and n.name.startswith(view.name)]
        first = await glances.under(reading, view.namespace, view.name, most + len(wanted))
        own = list(dict.fromkeys([*sorted(wanted), *first]))
    return glances.Work(set(), [], own, cut=False)


async def _path(reading: Snapshot, view: View, column: Node) -> tuple[list[Edge], bool]:
    """The steps on both sides of a column, and whether a limit left any out."""
    depth = view.depth + len(view.expanded)
    sides = [
        await column_edges(reading, column, up, depth, view.period, _MOST_COLUMN_EDGES) for up in view.sides
    ]
    distinct = {edge._replace(depth=0): None for side in sides for edge in side}  # a cycle lies on both
    return list(distinct), any(len(side) >= _MOST_COLUMN_EDGES for side in sides)


def _depths(view: View, centres: Sequence[Node], *, are_inputs: bool) -> dict[Side, int]:
    """The edges into a job's outputs, or into a schema, are the first step each way."""
    if view.of_dataset:
        return {Side(view.subject, upward): view.depth for upward in view.sides}
    up, down = (view.depth if upward in view.sides else 1 for upward in (True, False))
    if are_inputs:
        return {Side(node, True): up - 1 for node in centres}
    return {Side(node, upward): up if upward else down - 1 for node in centres for upward in (True, False)}
