"""A Confluent-compatible schema registry. Only its own word that a schema is absent is believed."""

import json
import ssl
from typing import Any, NamedTuple
from urllib.parse import quote
from uuid import UUID

import aiohttp
from yarl import URL

from ingester.observability.errors import UserError
from ingester.observability.outage import Outage
from ingester.settings import Settings, label

_SETTING = label("schema_registry_url")
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_NOT_FOUND = (40401, 40402, 40403)  # subject, version, schema
_LARGEST_ID = 2**31 - 1

SchemaId = int | UUID


class Registered(NamedTuple):
    type: str
    text: str
    references: list[str]  # the texts of the schemas that it builds on, each after those that it needs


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
        found = await self._ask(subject, body, "id", absent=_NOT_FOUND)
        return int((found or await self._ask(f"{subject}/versions", body, "id"))["id"])

    async def schema(self, id: SchemaId) -> Registered | None:
        """None if the registry lacks the schema, or one that it refers to."""
        found = await (self._by_guid(id) if isinstance(id, UUID) else self._by_number(id))
        if not found or (references := await self._references(found, set())) is None:
            return None
        return Registered(found.get("schemaType") or "AVRO", found["schema"], references)

    async def _by_number(self, id: int) -> dict[str, Any]:
        return await self._ask(f"schemas/ids/{id}", None, "schema", _NOT_FOUND) if id <= _LARGEST_ID else {}

    async def _by_guid(self, id: UUID) -> dict[str, Any]:
        """An older registry lacks this route, so a bare 404 is believed once another route has answered."""
        path = f"schemas/guids/{id}"
        if found := await self._ask(path, None, "schema", absent=None):
            return found
        await self._by_number(_LARGEST_ID)
        return await self._ask(path, None, "schema", absent=None)

    async def _references(self, schema: dict[str, Any], seen: set[str]) -> list[str] | None:
        texts = []
        for each in schema.get("references") or ():
            path = f"subjects/{quote(each['subject'], safe='')}/versions/{each['version']}?deleted=true"
            if path not in seen:
                seen.add(path)
                found = await self._ask(path, None, "schema", _NOT_FOUND)
                if not found or (deeper := await self._references(found, seen)) is None:
                    return None
                texts += [*deeper, found["schema"]]
        return texts

    async def _ask(
        self, path: str, body: object, expected: str, absent: tuple[int, ...] | None = ()
    ) -> dict[str, Any]:
        """Empty for a 404 whose code is in `absent`, or for any 404 if that is None.

        A bare 404 is otherwise an outage: it may come from a wrong URL, or a proxy with nothing behind it.
        """
        while True:
            try:
                status, answer = await self._request(path, body)
                is_absent = status == 404 and (absent is None or answer.get("error_code") in absent)
                if is_absent or (status == 200 and expected in answer):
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
        path, _, query = path.partition("?")
        async with (
            aiohttp.ClientSession(timeout=_TIMEOUT) as session,
            session.request(
                "POST" if body else "GET",
                self._url.joinpath(path, encoded=True).update_query(query),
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
