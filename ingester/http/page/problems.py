"""What the page says when it cannot show what was asked for, and the headers of every answer."""

import logging
from collections.abc import Sequence

from aiohttp import web
from aiohttp.typedefs import Handler

from ingester.http.page.rendering import html
from ingester.queries.graph import Node

log = logging.getLogger(__name__)

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_NOT_OURS = ("/api/", "/metrics", "/healthz", "/readyz")
_KEPT_HEADERS = ("Allow", "Retry-After", "WWW-Authenticate")
_WORDS = {
    400: ("This address is not right", "It may have been cut short when it was copied."),
    403: ("Not allowed", "Whoever runs this server can change that."),
    404: ("Not found", "It may have been pruned, or have another name. Try the search above."),
    409: ("Which one?", ""),
    503: ("The database is not answering", "Nothing is lost: events wait in Kafka until it is back."),
}


class Ambiguous(web.HTTPConflict):
    def __init__(self, candidates: Sequence[Node]) -> None:
        super().__init__(text="this name is an alias of each of these datasets")
        self.candidates = candidates


def missing(kind: str) -> web.HTTPNotFound:
    """It says the same of what is hidden from this reader: the queries cannot tell the two apart."""
    return web.HTTPNotFound(text=f"no such {kind} is known")


@web.middleware
async def as_pages(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.path.startswith(_NOT_OURS):
        return await handler(request)
    try:
        answer = await handler(request)
    except web.HTTPError as error:
        if error.status == 401:
            refused = error.text if "invalid_token" in error.headers.get("WWW-Authenticate", "") else None
            answer = sign_in_form(request, 401, _here(request), refused)
        else:
            candidates = error.candidates if isinstance(error, Ambiguous) else ()
            answer = _problem(request, error.status, error.text or "", candidates)
        answer.headers.update({name: error.headers[name] for name in _KEPT_HEADERS if name in error.headers})
    except Exception:
        log.exception("This is a bug in the ingester")
        answer = _problem(request, 500, "this is a bug in the ingester, and its log says more")
    for name, value in HEADERS.items():
        answer.headers.setdefault(name, value)
    return answer


def sign_in_form(
    request: web.Request, status: int, destination: str, refused: str | None = None
) -> web.Response:
    return html(request, "sign-in.html", status, next=destination, refused=refused and _sentence(refused))


def _problem(request: web.Request, status: int, cause: str, candidates: Sequence[Node] = ()) -> web.Response:
    heading, advice = _WORDS.get(status, ("That did not work", ""))
    if status == 503 and "database" not in cause:  # a slow query, overload, or a token that cannot be checked
        heading, advice = "No answer just now", "Try again in a moment."
    if request.match_info.http_exception and status == 404:
        cause = "there is no such page"
    return html(
        request,
        "problem.html",
        status,
        heading=heading,
        cause=f"{cause}." if status == 400 else _sentence(cause),
        advice=advice,
        candidates=candidates[:100],
        again=_here(request) if status >= 500 else None,
    )


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def _here(request: web.Request) -> str:
    """This view's own address, relative as all are."""
    return f"./{request.rel_url.raw_path_qs.lstrip('/')}"
