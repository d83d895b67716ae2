"""Tokens that an OpenID Connect issuer has signed, and the namespaces that their groups may read."""

import asyncio
import logging
import math
import time
from contextlib import suppress
from typing import Any

import aiohttp
import msgspec
from joserfc import jwt
from joserfc.errors import ClaimError, ExpiredTokenError

from ingester.http.signatures import MALFORMED, InvalidToken, NoKey, Published, read_keys, signed_claims
from ingester.observability.outage import Outage
from ingester.settings import Settings
from ingester.settings.serve import is_protected

log = logging.getLogger(__name__)

REFRESH_EVERY = 300.0  # how long a key that the issuer has withdrawn may still be trusted
ASK_AT_MOST_EVERY = 5.0  # anyone can send a token that names an unknown key
_TIMEOUT = 3.0
_CLOCK_SKEW = 60
_EVERYONE = "*"


class IssuerAway(Exception):
    """The token cannot be judged now."""


class _Discovery(msgspec.Struct):
    issuer: str
    jwks_uri: str


class Issuer:
    def __init__(self, settings: Settings) -> None:
        assert settings.serve_oidc_issuer and settings.serve_oidc_audience
        self._url = settings.serve_oidc_issuer
        self._groups = settings.serve_oidc_groups
        self._groups_claim = settings.serve_oidc_groups_claim
        self._claims = jwt.JWTClaimsRegistry(
            leeway=_CLOCK_SKEW,
            iss={"essential": True, "value": self._url},
            aud={"essential": True, "value": settings.serve_oidc_audience},
            exp={"essential": True},
        )
        self._keys: list[Published] = []
        self._asking = asyncio.Lock()
        self._asked_at = -math.inf
        self._answered = False
        self._outage = Outage("oidc")

    async def patterns_of(self, token: str) -> list[str]:
        claims = await self._signed_claims(token)
        try:
            self._claims.validate(claims)
        except ExpiredTokenError:
            raise InvalidToken("it has expired") from None
        except ClaimError as error:
            raise InvalidToken(f"its claim {error.claim} is missing or wrong") from None
        except MALFORMED:
            raise InvalidToken("one of its claims is of the wrong type") from None
        groups = [_EVERYONE, *_groups_in(claims, self._groups_claim)]
        return sorted({pattern for group in groups for pattern in self._groups.get(group, ())})

    async def follow(self) -> None:
        try:
            while True:
                await self._refresh()
                await asyncio.sleep(REFRESH_EVERY if self._answered and self._has_keys else ASK_AT_MOST_EVERY)
        finally:
            self._outage.over()

    @property
    def _has_keys(self) -> bool:
        return any(each.key for each in self._keys)

    async def _signed_claims(self, token: str) -> dict[str, Any]:
        with suppress(NoKey):
            return signed_claims(token, self._keys)
        await self._refresh()
        try:
            return signed_claims(token, self._keys)
        except NoKey:
            if self._answered:
                raise
            raise IssuerAway from None

    async def _refresh(self) -> None:
        """The keys from before stay in force while the issuer is away."""
        async with self._asking:
            if time.monotonic() - self._asked_at < ASK_AT_MOST_EVERY:
                return
            try:
                async with asyncio.timeout(_TIMEOUT):
                    self._keys = await self._published_keys()
            except (aiohttp.ClientError, TimeoutError, *MALFORMED) as error:
                self._answered = False
                self._outage.failed(f"no keys from {self._url}: {str(error) or type(error).__name__}")
            else:
                self._answered = True
                if self._has_keys:
                    self._outage.over()
                else:
                    self._outage.failed(f"{self._url} publishes no key that can check a signature here")
            self._asked_at = time.monotonic()

    async def _published_keys(self) -> list[Published]:
        async with aiohttp.ClientSession() as session:
            document = await _get(session, f"{self._url.rstrip('/')}/.well-known/openid-configuration")
            found = msgspec.json.decode(document, type=_Discovery)
            if found.issuer != self._url:
                raise ValueError(f"it calls itself {found.issuer!r}")
            if not is_protected(found.jwks_uri):
                raise ValueError("its jwks_uri is not https")
            return read_keys(await _get(session, found.jwks_uri))


async def _get(session: aiohttp.ClientSession, url: str) -> bytes:
    async with session.get(url, allow_redirects=False) as answer:  # a redirect could leave https
        if answer.status != 200:
            raise ValueError(f"{url} answered {answer.status}")
        return await answer.read()


def _groups_in(claims: dict[str, Any], name: str) -> list[str]:
    """A name with dots is a claim of its own, as Auth0's are, or else a path, as to Keycloak's roles."""
    value: Any = claims
    for key in [name] if name in claims else name.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
