"""Who is reading, and which namespaces they may read. Postgres enforces what is decided here.

Every route needs a reader, unless its handler is marked `@public`. A request without one raises
`web.HTTPUnauthorized`, which a middleware listed before `authenticate` may turn into a sign-in page.
"""

import asyncio
import ipaddress
from collections.abc import AsyncIterator, Iterator, Sequence
from itertools import count, takewhile
from typing import TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import Gauge
from yarl import URL

from ingester.http.oidc import Issuer, IssuerAway
from ingester.http.reading import NAMESPACES
from ingester.http.signatures import InvalidToken
from ingester.http.tokens import Tokens, bearer
from ingester.settings import Settings, label

H = TypeVar("H", bound=Handler)

COOKIE = "ingester_token"
TOKENS = Gauge("ingester_serve_tokens", "Tokens in force.")
TOKENS_STALE = Gauge("ingester_serve_tokens_stale", "1 while the tokens file is broken or missing.")

_COOKIE_BYTES = 4000  # a browser drops a cookie of over 4,096 without a word
_PROBES = ("/healthz", "/readyz", "/metrics")
_public: set[Handler] = set()


class Readers:
    """Everyone who may read. With neither a tokens file nor an issuer, that is anyone."""

    def __init__(self, settings: Settings) -> None:
        file = settings.serve_tokens_file
        self.need_token = settings.serve_needs_token
        self._tokens = Tokens(file, "serve_tokens_file") if file else None
        self._issuer = Issuer(settings) if settings.serve_oidc_issuer else None
        self._proxy_header = settings.serve_oidc_header
        self._any_host = settings.serve_allow_anonymous

    async def rights_of_request(self, request: web.Request) -> Sequence[str] | None:
        if self.need_token:
            return await self.rights_of(self._token_in(request))
        if not (self._any_host or _cannot_be_rebound(request.host)):
            raise web.HTTPForbidden(
                text="a server without tokens answers only to localhost or an IP address; "
                f"set {label('serve_allow_anonymous')} to allow other host names"
            )
        return None

    async def rights_of(self, token: str) -> Sequence[str] | None:
        """The patterns that a token is limited to, or None for no limit. Raises a 401, 403 or 503."""
        patterns = await self._patterns_of(token)
        if not patterns:
            raise web.HTTPForbidden(text="this token may not read any namespace")
        return None if "*" in patterns else patterns

    async def following(self, _: web.Application) -> AsyncIterator[None]:
        """Keeps the tokens and the issuer's keys fresh while the application runs."""
        loops = [self._tokens.follow(TOKENS, TOKENS_STALE)] if self._tokens else []
        loops += [self._issuer.follow()] if self._issuer else []
        tasks = [asyncio.create_task(each) for each in loops]
        yield
        for each in tasks:
            each.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _token_in(self, request: web.Request) -> str:
        """The first that is there decides, so a wrong one never falls back to another reader's rights."""
        proxied = request.headers.get(self._proxy_header, "") if self._proxy_header else ""
        sent = request.headers.get("Authorization", "")
        return bearer(proxied) or proxied or bearer(sent) or "".join(_cookies_in(request).values())

    async def _patterns_of(self, token: str) -> Sequence[str]:
        if not token:
            raise _unauthorized("a bearer token is needed", "Bearer")
        if self._tokens and (entry := self._tokens.find(token)):
            return entry.read
        if not (self._issuer and token.count(".") in (2, 4)):
            raise _unauthorized("this token is not known")
        try:
            return await self._issuer.patterns_of(token)
        except InvalidToken as error:
            raise _unauthorized(f"this token is not valid: {error}") from None
        except IssuerAway:
            raise web.HTTPServiceUnavailable(
                text="the token cannot be checked while its issuer is away", headers={"Retry-After": "5"}
            ) from None


READERS = web.AppKey("readers", Readers)


def setup(app: web.Application, settings: Settings) -> None:
    """All that `authenticate` needs."""
    app[READERS] = readers = Readers(settings)
    app.cleanup_ctx.append(readers.following)
    app.on_response_prepare.append(_keep_out_of_caches)


def public(handler: H) -> H:
    """Opens a route to anyone. It gets no rights, so it cannot read."""
    _public.add(handler)
    return handler


@web.middleware
async def authenticate(request: web.Request, handler: Handler) -> web.StreamResponse:
    route = request.match_info.route
    if not (route.handler in _public or (route.resource and route.resource.canonical in _PROBES)):
        request[NAMESPACES] = await request.config_dict[READERS].rights_of_request(request)
    return await handler(request)


async def sign_in(request: web.Request, answer: web.StreamResponse, token: str) -> None:
    """Has the browser keep a token until it closes. Raises as `Readers.rights_of` does."""
    token = token.strip()
    await request.config_dict[READERS].rights_of(token)
    secure = request.secure or request.headers.get("X-Forwarded-Proto", "").startswith("https")
    sign_out(request, answer)  # the token before may have had more parts
    for name, start in zip(_cookie_names(), range(0, len(token), _COOKIE_BYTES), strict=False):
        answer.cookies.pop(name, None)
        part = token[start : start + _COOKIE_BYTES]
        answer.set_cookie(name, part, httponly=True, samesite="Lax", secure=secure)


def sign_out(request: web.Request, answer: web.StreamResponse) -> None:
    for name in (COOKIE, *_cookies_in(request)):
        answer.del_cookie(name)


def _cookie_names() -> Iterator[str]:
    return (f"{COOKIE}_{part}" if part else COOKIE for part in count())


def _cookies_in(request: web.Request) -> dict[str, str]:
    """The parts of a token, in order."""
    return {name: request.cookies[name] for name in takewhile(request.cookies.__contains__, _cookie_names())}


async def _keep_out_of_caches(_: web.Request, answer: web.StreamResponse) -> None:
    """A shared cache would hand one reader's answer to the next."""
    answer.headers.setdefault("Cache-Control", "no-store")


def _unauthorized(cause: str, challenge: str = 'Bearer error="invalid_token"') -> web.HTTPUnauthorized:
    return web.HTTPUnauthorized(text=cause, headers={"WWW-Authenticate": challenge})


def _cannot_be_rebound(authority: str) -> bool:
    """Any web page can point its own DNS name at loopback, and then read from us as its own origin."""
    try:
        host = URL.build(scheme="http", authority=authority).host or ""
        return host.rpartition(".")[2] == "localhost" or bool(ipaddress.ip_address(host))
    except ValueError:
        return False
