"""Signing in with a token, and out. The form stands in for any view that needs a token."""

import re

from aiohttp import web

from ingester.http import auth
from ingester.http.page.problems import sign_in_form
from ingester.http.page.rendering import redirect

_OWN_VIEW = re.compile(r"\./([a-z]+(\.[a-z]+)?)?(\?[!-~]*)?")


@auth.public
async def form(request: web.Request) -> web.Response:
    if not request.config_dict[auth.READERS].need_token:
        return redirect("./")
    return sign_in_form(request, 200, _destination(request))


@auth.public
async def sign_in(request: web.Request) -> web.Response:
    _refuse_other_sites(request)
    try:
        token = (await request.post()).get("token")
    except (ValueError, LookupError):
        token = None
    answer = redirect(_destination(request))
    try:
        await auth.sign_in(request, answer, token if isinstance(token, str) else "")
    except (web.HTTPUnauthorized, web.HTTPForbidden) as error:
        return sign_in_form(request, error.status, _destination(request), error.text)
    return _within_prefix(answer)


@auth.public
async def sign_out(request: web.Request) -> web.Response:
    _refuse_other_sites(request)
    answer = redirect("./")
    auth.sign_out(request, answer)
    return _within_prefix(answer)


def _destination(request: web.Request) -> str:
    wanted = request.query.get("next", "")
    return wanted if _OWN_VIEW.fullmatch(wanted) else "./"


def _refuse_other_sites(request: web.Request) -> None:
    """Another site's form must not choose who the reader is."""
    if request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
        raise web.HTTPForbidden(text="this form was sent from another site")


def _within_prefix(answer: web.Response) -> web.Response:
    """A cookie with no path belongs to the folder that set it, so no other application gets it."""
    for cookie in answer.cookies.values():
        cookie["path"] = ""
    return answer
