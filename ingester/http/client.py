"""Asks a running `ingester serve`, for a command that has a token and no database."""

import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

import aiohttp
import msgspec
from yarl import URL

from ingester.observability.errors import UserError
from ingester.settings import Settings, label, read_secret

T = TypeVar("T")

_TIMEOUT = 120


class _Error(msgspec.Struct):
    message: str


class Client:
    def __init__(self, session: aiohttp.ClientSession, root: URL) -> None:
        self._session, self._root = session, root

    async def get(self, shape: type[T], path: str, query: Mapping[str, str | None]) -> T:
        """It follows no redirect, which would lead to a sign-in page or take the token elsewhere."""
        given = {name: value for name, value in query.items() if value is not None}
        try:
            async with self._session.get(self._root / path, params=given, allow_redirects=False) as answer:
                body = await answer.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise UserError(f"cannot ask {self._root}: {error or 'it did not answer in time'}") from None
        with suppress(ValueError):
            if answer.status == 200:
                return msgspec.json.decode(body, type=shape)
            hint = f"; check {label('api_token')}" * (answer.status in (401, 403))
            problem = msgspec.json.decode(body, type=_Error).message
            raise UserError(f"{self._root} answered {answer.status}: {problem}{hint}")
        raise UserError(f"{self._root} answered {answer.status}, and not as `ingester serve` does")


@asynccontextmanager
async def client(settings: Settings) -> AsyncIterator[Client]:
    assert settings.api_url
    root = URL(settings.api_url.get_secret_value())
    if root.user or root.password or root.query:
        raise UserError(f"{label('api_url')} takes no user, password or query; set {label('api_token')}")
    try:
        trust = ssl.create_default_context(cafile=settings.api_ca_file) if settings.api_ca_file else True
    except OSError as error:
        raise UserError(f"{label('api_ca_file')}: cannot use {settings.api_ca_file}: {error}") from None
    token = _token(settings)
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=trust),
        timeout=aiohttp.ClientTimeout(total=_TIMEOUT),
        headers={"Authorization": f"Bearer {token}"} if token else {},
    ) as session:
        yield Client(session, root)


def _token(settings: Settings) -> str:
    if settings.api_token:
        token = settings.api_token.get_secret_value().strip()
    else:
        token = (
            read_secret(file, label("api_token_file")).strip() if (file := settings.api_token_file) else ""
        )
    if not (token.isascii() and token.isprintable()):
        raise UserError(f"{label('api_token')} must be one line of ASCII")
    return token
