"""One POST to a target, and what its answer means."""

import base64
import ssl
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import NamedTuple

import aiohttp

from ingester.model.letters import REFUSED
from ingester.observability.errors import UserError
from ingester.settings import label, read_secret
from ingester.settings.targets import Target

_READ_BYTES = 4096
_QUOTED_CHARACTERS = 200
_LONGEST_RETRY_AFTER = 300.0
# These mostly speak of the URL, the method, the headers or the connection, the same for every event.
_ABOUT_THE_TARGET = (*range(401, 408), 410, 411, 414, 415, 417, 421, 423, 424, 426, 428, 431, 451)


class Verdict(Enum):
    """What an answer suggests. Any of the last three may be about one event, or about all."""

    DELIVERED = auto()
    AWAY = auto()  # try again later
    MISCONFIGURED = auto()  # as a rule, no event will get through until someone acts
    REFUSED = auto()  # as a rule, this event never will
    FAULT = auto()  # the target broke down over the request


class Answer(NamedTuple):
    verdict: Verdict
    summary: str  # safe to log
    body: str = ""  # may quote the event
    retry_after: float = 0
    status: int | None = None
    is_final: bool = False  # delivered, or refused by a target that says the event is why


class Client:
    """Sends the configured credentials and no others: no cookie, no .netrc, no Kafka header."""

    def __init__(self, name: str, target: Target) -> None:
        self._target = target
        self._setting = f"{label('targets')} {name}"
        self._url = target.endpoint.with_user(None)
        self._credentials()  # so that an unreadable file is an error at start
        try:
            trust = ssl.create_default_context(cafile=target.ca_file) if target.ca_file else True
        except OSError as error:
            raise UserError(f"{self._setting}: cannot use {target.ca_file}: {error}") from None
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=trust),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=target.timeout),
            headers={"Content-Type": "application/json", "User-Agent": "lineage-ingester"},
        )

    async def post(self, payload: bytes) -> Answer:
        try:
            scheme, secret = self._credentials()
            headers = {"Authorization": f"{scheme} {secret}"} if secret else {}
            async with self._session.post(
                self._url, data=payload, headers=headers, allow_redirects=False
            ) as reply:
                body = b""
                with suppress(aiohttp.ClientError, TimeoutError):  # the status is the answer
                    while len(body) < _READ_BYTES and (more := await reply.content.read(_READ_BYTES)):
                        body += more
                wait = _seconds(reply.headers.get("Retry-After", ""))
                blames_event = 400 <= reply.status < 500 and reply.headers.get(REFUSED) == "event"
                verdict = Verdict.REFUSED if blames_event else _verdict(reply.status)
                is_final = blames_event or verdict is Verdict.DELIVERED
                summary = f"it answered {reply.status}"
                return Answer(verdict, summary, _quote(body, secret), wait, reply.status, is_final)
        except UserError as error:
            return Answer(Verdict.MISCONFIGURED, str(error))
        except aiohttp.ClientConnectorCertificateError as error:
            return Answer(Verdict.MISCONFIGURED, f"its certificate is not trusted: {error.certificate_error}")
        except aiohttp.ClientConnectorError as error:
            return Answer(Verdict.AWAY, str(error))
        except TimeoutError:
            return Answer(Verdict.FAULT, "no answer in time")
        except aiohttp.ClientError as error:  # its text may hold the whole URL
            return Answer(Verdict.FAULT, type(error).__name__)

    async def close(self) -> None:
        await self._session.close()

    def _credentials(self) -> tuple[str, str]:
        """The file is read each time, so that replacing an expired token ends a hold."""
        if self._target.token_file:
            token = read_secret(self._target.token_file, self._setting).strip()
            if not (token.isascii() and token.isprintable()):
                raise UserError(f"{self._setting}: {self._target.token_file} must hold one line of ASCII")
            return "Bearer", token
        url = self._target.endpoint
        pair = f"{url.user or ''}:{url.password or ''}"
        return "Basic", "" if pair == ":" else base64.b64encode(pair.encode()).decode()


def _verdict(status: int) -> Verdict:
    if 200 <= status < 300:
        return Verdict.DELIVERED
    if status < 400 or status in _ABOUT_THE_TARGET:
        return Verdict.MISCONFIGURED
    if status in (408, 425, 429, 503):  # a busy target may well put off large events and take small ones
        return Verdict.AWAY
    return Verdict.FAULT if status >= 500 else Verdict.REFUSED


def _quote(body: bytes, secret: str) -> str:
    text = body.decode(errors="replace")
    text = " ".join((text.replace(secret, "[masked]") if secret else text).split())
    return ascii(text[:_QUOTED_CHARACTERS]) if text else ""


def _seconds(retry_after: str) -> float:
    """The header holds a number of seconds or a date."""
    try:
        if retry_after.isdecimal():
            seconds = float(retry_after)
        else:
            seconds = (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError, OverflowError):
        return 0
    return min(max(seconds, 0), _LONGEST_RETRY_AFTER)
