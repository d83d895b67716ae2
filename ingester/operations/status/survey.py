"""Gathers what `ingester status` shows. A server that fails is a finding, and the other is still shown."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import asyncpg
from confluent_kafka import KafkaException

from ingester.kafka.admin import Admin, Progress
from ingester.kafka.groups import Membership, membership
from ingester.model.positions import Position
from ingester.observability.errors import UserError
from ingester.operations.rebuild import Pending, pending
from ingester.operations.status.catalog import CatalogFacts, read_catalog
from ingester.settings import Settings, label
from ingester.store import gaps, letters, sql
from ingester.store.connection import connected, describe
from ingester.store.gaps import StoredGap
from ingester.store.migrations import LATEST, schema_version
from ingester.store.positions import read_positions

RECENT = timedelta(hours=1)
_DATABASE_TIMEOUT = 20


class Sample(NamedTuple):
    """One group at one moment."""

    at: float
    progress: list[Progress]
    membership: Membership
    missing_topics: Sequence[str] = ()  # of those that its workers write


class DatabaseFacts(NamedTuple):
    schema_version: int
    bytes: int
    read_only: bool
    recent_dead_letters: list[letters.ReasonCount]
    gaps: Sequence[StoredGap] = ()
    positions: Mapping[tuple[str, int], Sequence[Position]] | None = None  # of the group that writes rows
    rebuild: Pending | None = None
    roles_without_rights: Sequence[str] = ()
    catalog: CatalogFacts | None = None


class Survey:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._groups = list(settings.groups)
        self._admin = Admin(settings)

    def kafka(self) -> dict[str, Sample] | str:
        """Each group, or what went wrong."""
        admin, topics = self._admin, self._settings.source_topics
        try:
            admin.reach(self._settings.startup_timeout or 15)  # a report must not wait for ever
            missing = admin.missing(self._settings.written_topics)
            return {
                group: Sample(
                    time.monotonic(), admin.progress(group, topics), membership(admin, group), missing
                )
                for group in self._groups
            }
        except UserError as error:
            return str(error)
        except KafkaException as error:
            self._admin = Admin(self._settings)  # a late answer could crash the old one; see kafka.committed
            return f"{label('brokers')}: Kafka does not describe the group: {admin.explain(error)}"

    def database(self) -> DatabaseFacts | str:
        """The facts, or what went wrong."""
        try:
            return asyncio.run(self._read_database())
        except UserError as error:
            return str(error)
        except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            return f"{label('database_url')}: cannot read the database: {describe(error)}"

    async def _read_database(self) -> DatabaseFacts:
        async with connected(self._settings, writable=True) as connection, asyncio.timeout(_DATABASE_TIMEOUT):
            version = await schema_version(connection)
            ((size, read_only),) = await connection.fetch(sql("database_facts"))
            if version != LATEST:
                return DatabaseFacts(version, size, read_only, [])
            wanted = letters.Filter(since=datetime.now(UTC) - RECENT, replayed=False)
            recent, positions = await letters.count_by_reason(connection, wanted), None
            if "sink" in self._settings.agents and not read_only:
                positions = await read_positions(connection, self._settings.consumer_group)
            found, left = await gaps.find(connection), await pending(connection)
            roles = [name for (name,) in await connection.fetch(sql("grant/roles_without_rights"))]
            catalog = await read_catalog(connection)
            return DatabaseFacts(version, size, read_only, recent, found, positions, left, roles, catalog)
