"""The web page: rendered on the server from `queries`, with a little JavaScript of our own."""

from aiohttp import web

from ingester.http.page import assets
from ingester.http.page.views import (
    changes,
    details,
    graph,
    home,
    impact,
    incident,
    ingestion,
    search,
    session,
)

ROUTES = [
    web.get("/", home.home),
    web.get("/incident", incident.page),
    web.get("/incidents", incident.to_the_list),
    web.get("/incidents/{id}", incident.to_the_page),
    web.get("/changes", changes.page),
    web.get("/ingestion", ingestion.page),
    web.get("/search", search.search),
    web.get("/suggestions", search.suggestions),
    web.get("/graph", graph.page),
    web.get("/graph.svg", graph.saved),
    web.get("/impact", impact.listed),
    web.get("/impact.csv", impact.saved),
    web.get("/dataset", details.dataset),
    web.get("/job", details.job),
    web.get("/run", details.run),
    web.get("/event", details.event),
    web.get("/sign-in", session.form),
    web.post("/sign-in", session.sign_in),
    web.post("/sign-out", session.sign_out),
    web.get("/static/{version}/{file}", assets.asset),
]
