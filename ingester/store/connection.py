"""Opens connections, and turns each way in which that fails into one line that holds no secret."""

import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import TYPE_CHECKING, Any, TypeAlias

import asyncpg

from ingester.observability.errors import UserError
from ingester.settings import Settings, label, missing, read_secret
from ingester.store.url import ConnectionUrl

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.Connection[asyncpg.Record]
else:
    Connection = asyncpg.Connection

_FAILURES = (
    *(OSError, ValueError, OverflowError),
    *(asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError),
)
_REFUSALS = (
    "22",
    "55P02",
    "28",
    "3D",
    "42",
)  # SQLSTATEs: a parameter (twice), the user, the database, a right
_KEPT_STATEMENTS = 200  # more than `serve` has


class Unreachable(UserError):
    """Postgres is away, which time may mend."""


class _PoolerSafe(Connection):
    host: str  # the URL of that host alone

    async def _introspect_types(self, *arguments: Any) -> Any:
        """asyncpg turns JIT off for this query, which takes seconds with it. Behind a pooler, that holds
        only inside a transaction; outside one it would be left off for some other client instead."""
        async with nullcontext() if self.is_in_transaction() else self.transaction():
            return await super()._introspect_types(*arguments)  # type: ignore[misc]


async def keep_plans(connection: Connection) -> None:
    """From now on each statement is planned once. Not behind a pooler, whose process id is made up."""
    if connection.get_server_pid() == await connection.fetchval("SELECT pg_backend_pid()"):
        await connection.execute("SET plan_cache_mode = force_generic_plan")
        connection._stmt_cache.set_max_size(_KEPT_STATEMENTS)  # type: ignore[attr-defined]
        connection._stmt_cache_enabled = True  # type: ignore[attr-defined]


async def connect(
    settings: Settings, *, writable: bool = False, beside: Connection | None = None
) -> Connection:
    """Reads the files of secrets each time, since a cloud's tokens expire.

    With `writable`, a host that takes writes is preferred, where the URL lists several. With `beside`,
    only the host of that connection will do.
    """
    url, setting = _url(settings)
    file = settings.database_password_file
    password = read_secret(file, label("database_password_file")) if file else None
    try:
        parsed = ConnectionUrl(url, setting)
        if isinstance(beside, _PoolerSafe):
            parsed.hosts = [beside.host]
        return await _first_host(parsed, password, writable)
    except _FAILURES as error:
        if isinstance(error, asyncpg.InvalidPasswordError) or _pooler_says(error, "authentication failed"):
            setting = label("database_password_file") if file else setting
            raise UserError(f"{setting}: Postgres refused the user or the password") from None
        if mistake := _mistake(error):
            raise UserError(f"{setting}{mistake}") from None
        raise Unreachable(f"{setting}: cannot reach Postgres: {describe(error)}") from None


@asynccontextmanager
async def connected(
    settings: Settings, *, writable: bool = False, beside: Connection | None = None
) -> AsyncIterator[Connection]:
    """One connection, for a command that runs once."""
    connection = await connect(settings, writable=writable, beside=beside)
    try:
        yield connection
    except _FAILURES as error:
        if connection.is_closed() or isinstance(error, ConnectionResetError):
            raise Unreachable(f"the connection to Postgres broke: {describe(error)}") from None
        raise
    finally:
        connection.terminate()


def describe(error: BaseException) -> str:
    """The first line only: Postgres's DETAIL and CONTEXT quote the data."""
    if isinstance(error, TimeoutError):
        return "no answer in time"
    return str(error).partition("\n")[0] or type(error).__name__


def _url(settings: Settings) -> tuple[str, str]:
    """The URL, and the setting that it came from. Given an empty one, asyncpg would guess at a server."""
    if settings.database_url is not None:
        if url := settings.database_url.get_secret_value().strip():
            return url, label("database_url")
        raise UserError(f"{label('database_url')} is empty")
    if settings.database_url_file is None:
        raise missing("database_url")
    setting = label("database_url_file")
    if url := read_secret(settings.database_url_file, setting).strip():
        return url, setting
    raise UserError(f"{setting}: {settings.database_url_file} is empty")


async def _first_host(url: ConnectionUrl, password: str | None, writable: bool) -> Connection:
    """asyncpg has one time limit for all hosts together, which a silent one uses up."""
    failures: list[Exception] = []
    hosts = url.hosts
    for kind in url.kinds_of_session(writable=writable):
        of_other_kinds = []
        for host in hosts:
            try:
                return await _one_host(url, host, password, kind)
            except asyncpg.TargetServerAttributeNotMatched as error:
                failures.append(error)
                of_other_kinds.append(host)
            except _FAILURES as error:
                if _mistake(error) or _pooler_says(error, "authentication failed"):
                    raise
                failures.append(error)
        hosts = of_other_kinds
    raise failures[-1]


async def _one_host(
    url: ConnectionUrl, host: str, password: str | None, kind: Any, tries: int = 5
) -> Connection:
    try:
        connection = await asyncpg.connect(
            host,
            password=password,
            connection_class=_PoolerSafe,
            timeout=url.timeout,
            target_session_attrs=kind,
            statement_cache_size=0,  # PgBouncer's transaction mode loses named statements
            server_settings={"application_name": url.application_name},
        )
    except (asyncpg.ConnectionDoesNotExistError, ConnectionResetError) as error:
        # With TLS 1.3, the reset that follows a refusal of our certificate can overtake the reason.
        if tries == 1 or "sslcert=" not in host or _mistake(error):
            raise
        return await _one_host(url, host, password, kind, tries - 1)
    url.tune(connection._transport.get_extra_info("socket"))  # type: ignore[attr-defined]
    connection.host = host
    return connection


def _mistake(error: Exception) -> str | None:
    """What is wrong with the setting, to follow its name; None if waiting may help."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f": Postgres's certificate is not trusted: {error.verify_message}"
    for each in (error, error.__cause__):  # with TLS 1.3, our certificate is refused after the handshake
        if type(each) is ssl.SSLError:  # its subclasses are broken connections
            reason = (each.reason or "a file is not in PEM form").lower().replace("_", " ")
            return f": TLS failed ({reason}); check sslrootcert, sslcert and sslkey"
    if isinstance(error, ConnectionError) and "rejected SSL upgrade" in str(error):
        return ": sslmode demands TLS, which Postgres does not offer"
    if isinstance(error, ValueError | OverflowError):
        if str(error).startswith(("`ssl", "root certificate")):  # any other text may quote the URL
            return f": {describe(error)}"
        return (
            " must look like postgresql://user:password@host:5432/database, with any odd "
            "character in the password percent-encoded"
        )
    refused = isinstance(error, asyncpg.PostgresError) and (error.sqlstate or "").startswith(_REFUSALS)
    if refused or _pooler_says(error, "no such (user|database)|unsupported startup parameter"):
        return f": Postgres refused the connection: {describe(error)}"
    return None


def _pooler_says(error: Exception, pattern: str) -> bool:
    """PgBouncer gives all its errors one SQLSTATE."""
    return isinstance(error, asyncpg.ProtocolViolationError) and bool(re.search(pattern, str(error)))
