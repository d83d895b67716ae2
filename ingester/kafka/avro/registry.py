"""The two things that we ask of a Confluent-compatible schema registry."""

import json
import ssl
from typing import Any

import aiohttp
from yarl import URL

from ingester.observability.errors import UserError
from ingester.observability.outage import Outage
from ingester.settings import Settings, label

_SETTING = label("schema_registry_url")
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_SUBJECT_NOT_FOUND, _SCHEMA_NOT_FOUND = 40401, 40403


class Registry:
    """If `patient`, it retries for ever. Each answer is kept by its caller, so requests are rare."""

    def __init__(self, url: str, settings: Settings, *, patient: bool) -> None:
        self._url = URL(url)
        self._outage = Outage("schema registry") if patient else None
        try:
            self._trust = ssl.create_default_context(cafile=settings.schema_registry_ca_file)
        except OSError as error:
            raise UserError(f"{label('schema_registry_ca_file')}: cannot use it: {error}") from None

    async def id_of(self, topic: str, schema: str) -> int:
        """Looks first, so that a site which registers schemas itself need not let us."""
        subject, body = f"subjects/{topic}-value", {"schema": schema}
        found = await self._ask(subject, body, "id", absent=(_SUBJECT_NOT_FOUND, _SCHEMA_NOT_FOUND))
        return int((found or await self._ask(f"{subject}/versions", body, "id"))["id"])

    async def schema(self, id: int) -> tuple[str, str] | None:
        """Its type and its text, or None if the registry says that there is no such schema."""
        found = await self._ask(f"schemas/ids/{id}", None, "schema", absent=(_SCHEMA_NOT_FOUND,))
        return (found.get("schemaType") or "AVRO", found["schema"]) if found else None

    async def _ask(
        self, path: str, body: object, expected: str, absent: tuple[int, ...] = ()
    ) -> dict[str, Any]:
        """A bare 404 is not `absent`: it may come from a wrong URL, or a proxy with nothing behind it."""
        while True:
            try:
                status, answer = await self._request(path, body)
                if (status == 200 and expected in answer) or (
                    status == 404 and answer.get("error_code") in absent
                ):
                    if self._outage:
                        self._outage.over()
                    return answer if status == 200 else {}
                cause = f"it answered {status} to {path}: {str(answer.get('message', ''))[:200]!a}"
            except (aiohttp.ClientError, TimeoutError) as error:  # only this kind's text leaves out the URL
                cause = (
                    str(error) if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
                )
            if not self._outage:
                raise UserError(f"{_SETTING}: {cause}")
            await self._outage.back_off(cause)

    async def _request(self, path: str, body: object) -> tuple[int, dict[str, Any]]:
        async with (
            aiohttp.ClientSession(timeout=_TIMEOUT) as session,
            session.request(
                "POST" if body else "GET",
                self._url / path,
                data=json.dumps(body) if body else None,
                headers={"Content-Type": "application/vnd.schemaregistry.v1+json"},
                ssl=self._trust,
                allow_redirects=False,
            ) as reply,
        ):
            try:
                answer = json.loads(await reply.read())
            except ValueError:
                answer = None
            return reply.status, answer if isinstance(answer, dict) else {}


def registry_for(settings: Settings, *, patient: bool = True) -> Registry | None:
    url = settings.schema_registry_url
    return Registry(url.get_secret_value(), settings, patient=patient) if url else None
