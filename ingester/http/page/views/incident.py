"""One incident: what broke, why, and all that it affects."""

from aiohttp import web

from ingester.http import auth, parameters
from ingester.http.page import addresses
from ingester.http.page.paging import Pages
from ingester.http.page.rendering import html, redirect
from ingester.http.reading import snapshot
from ingester.queries import incidents
from ingester.queries.ingestion import ingestion
from ingester.queries.runs import runs

_MOST = 50
_UNKNOWN = "no such incident is known. One is withdrawn if a late event disproves it, or it joins another"


async def page(request: web.Request) -> web.Response:
    id, pages = parameters.uuid(request, "id"), Pages(request)
    async with snapshot(request) as reading:
        if not (it := await incidents.one(reading, id, pages.reach(_MOST, "affected"))):
            raise web.HTTPNotFound(text=_UNKNOWN)
        causes = await incidents.causes(reading, [it])
        explained = await incidents.by_id(reading, await incidents.explained_by(reading, id))
        run = next(iter(await runs(reading, [it.run_id])), None) if it.run_id else None
        state = await ingestion(reading)
    return html(
        request,
        "incident.html",
        it=it,
        affected=pages.of("affected", it.affected, _MOST)._replace(total=it.affected_count),
        causes=causes,
        explained=pages.of("explained", explained, _MOST, is_complete=True),
        run=run,
        state=state,
    )


@auth.public
async def to_the_page(request: web.Request) -> web.Response:
    """Notifications link here. The page lies beside the other views, so that its links and sign-in work."""
    return redirect(f"../{addresses.incident(parameters.uuid(request, 'id'))}")


@auth.public
async def to_the_list(_: web.Request) -> web.Response:
    return redirect("./")
