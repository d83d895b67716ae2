"""JSON answers, and JSON errors for everything under `/api`."""

import logging

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

log = logging.getLogger(__name__)

_KEPT_HEADERS = ("Allow", "Retry-After", "WWW-Authenticate")
_READ_ONLY = "this server only reads; send events to `ingester gateway`, or to Kafka"


def json_answer(body: object, status: int = 200) -> web.Response:
    return web.Response(
        body=msgspec.json.encode(body),
        status=status,
        content_type="application/json",
        headers={"X-Content-Type-Options": "nosniff"},
    )


@web.middleware
async def json_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    """The body is Marquez's: `{"code": 404, "message": "..."}`, and for a 400 `errors` too."""
    if not request.path.startswith("/api/"):
        return await handler(request)
    try:
        if request.method not in ("GET", "HEAD"):
            raise web.HTTPMethodNotAllowed(request.method, ("GET", "HEAD"), text=_READ_ONLY)
        return await handler(request)
    except web.HTTPError as error:
        listed = {"errors": [error.text]} if error.status == 400 else {}
        answer = json_answer({"code": error.status, "message": error.text, **listed}, error.status)
        answer.headers.update({name: error.headers[name] for name in _KEPT_HEADERS if name in error.headers})
        return answer
    except Exception:
        log.exception("This is a bug in the ingester")
        return json_answer({"code": 500, "message": "a bug in the ingester; its log says more"}, 500)
