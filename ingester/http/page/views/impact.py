"""What breaks if this changes: as a list, and as CSV."""

import csv
import io

from aiohttp import web

from ingester.http.page.addresses import View
from ingester.http.page.paging import Pages
from ingester.http.page.problems import missing
from ingester.http.page.rendering import download, html, is_limited
from ingester.http.page.views.subjects import canonical_view
from ingester.http.page.wording import printable
from ingester.http.reading import snapshot
from ingester.queries import glances, impact
from ingester.queries.edges import Period
from ingester.queries.graph import Node

MOST_LISTED, MOST_SAVED = 200, 10_000
_HEADINGS = (
    *("depth", "namespace", "name", "column", "via_namespace", "via_name", "via_column"),
    *("job_namespace", "job_name", "transformation", "owners"),
)
_BLANK = Node("", "")


async def listed(request: web.Request) -> web.Response:
    pages = Pages(request)
    view, found, readers = await _impact(request, pages.reach(MOST_LISTED, "page"))
    return html(
        request,
        "impact.html",
        view=view,
        affected=pages.of("page", found.affected, MOST_LISTED),
        cut=found.cut,
        readers=pages.of("readers", readers, MOST_LISTED, is_complete=True),
        reasons=impact.REASONS,
    )


async def saved(request: web.Request) -> web.Response:
    view, found, readers = await _impact(request, MOST_SAVED)
    file = io.StringIO()
    file.write("\ufeff")  # or Excel reads it in the machine's code page
    rows = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    rows.writerow(_HEADINGS)
    for each in found.affected:
        texts = (
            *each.node,
            *(each.via or _BLANK),
            *(each.job or _BLANK)[:2],
            each.how,
            "; ".join(each.owners),
        )
        rows.writerow([each.depth, *(_as_text(text or "") for text in texts)])
    for reader in readers:
        how = f"perhaps: {impact.REASONS[reader.reason]}" if view.column else "only read"
        texts = (*(reader.target or _BLANK), *reader.source, *(reader.job or _BLANK)[:2], how, "")
        rows.writerow(["", *(_as_text(text or "") for text in texts)])
    remarks = {
        "(cut here; `ingester lineage` lists the rest)": found.cut,
        "(only what you may see; other namespaces may hold more)": is_limited(request),
    }
    rows.writerows(["", "", text, *[""] * (len(_HEADINGS) - 3)] for text, holds in remarks.items() if holds)
    return download(file.getvalue(), "text/csv", f"{view.name} {view.column or ''} impact", "csv")


def _as_text(cell: str) -> str:
    """Keeps a spreadsheet from taking a name for a formula."""
    risky = cell.startswith(("\t", "\r", "\n")) or cell.lstrip().startswith(
        tuple("=+-@\uff1d\uff0b\uff0d\uff20")
    )
    return "'" * risky + printable(cell)


async def _impact(request: web.Request, most: int) -> tuple[View, impact.Impact, list[impact.Reader]]:
    asked = View.of(request)
    async with snapshot(request) as reading:
        view = await canonical_view(reading, asked)
        if not view.of_job:
            start = view.subject._replace(field=view.column)
            found = await impact.of_dataset(reading, start, view.period, most)
            readers = await impact.readers(reading, start, found, view.period)
            if await impact.is_mistyped(reading, start, found, readers):
                raise missing("column")
            return view, found, readers
        work = await glances.work(reading, view.subject, most, current=view.period == Period())
        found = await impact.of_outputs(reading, work.outputs, view.period, most)
        readers = await impact.readers(reading, None, found, view.period)
        return view, found._replace(cut=found.cut or (work.cut and bool(work.outputs))), readers
