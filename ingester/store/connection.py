"""Opens connections, and turns each way in which that fails into one line that holds no secret."""

import asyncio
import re
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import asyncpg

from ingester.observability.errors import UserError
from ingester.settings import Settings, label, missing, read_secret
from ingester.store import sql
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
_FOR_EVER = 10**9  # seconds
_KEPT_STATEMENTS = 1000  # more than the projector has, or each pass would plan them all again


class Unreachable(UserError):
    """Postgres is away, which time may fix."""


class _OneHost(Connection):
    """asyncpg has no keepalive options, and hands its socket only to a `connection_class`."""

    host: str  # the URL of that host alone

    def __init__(self, protocol: Any, transport: asyncio.Transport, *others: Any) -> None:
        super().__init__(protocol, transport, *others)
        self.socket: socket.socket = transport.get_extra_info("socket")


async def connect(
    settings: Settings, *, writable: bool = False, beside: Connection | None = None, keeps_plans: bool = False
) -> Connection:
    """Reads the files of secrets each time, since a cloud's tokens expire.

    With `writable`, a host that takes writes is preferred, where the URL lists several. With `beside`,
    only the host of that connection will do. With `keeps_plans`, each statement is planned once, unless
    a pooler is in between.
    """
    url, setting = _url(settings)
    file = settings.database_password_file
    password = read_secret(file, label("database_password_file")) if file else None
    try:
        parsed = ConnectionUrl(url, setting)
        if isinstance(beside, _OneHost):
            parsed.hosts = [beside.host]
        return await _first_host(parsed, password, writable, keeps_plans)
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


async def _first_host(
    url: ConnectionUrl, password: str | None, writable: bool, keeps_plans: bool
) -> Connection:
    """asyncpg has one time limit for all hosts together, which a silent one uses up."""
    failures: list[Exception] = []
    hosts, kinds = url.hosts, [url.session_kind or "any"]
    if url.session_kind == "prefer-standby":
        kinds = ["standby", "any"]
    elif not url.session_kind and writable and len(hosts) > 1:
        kinds = ["read-write", "any"]
    for kind in kinds:
        of_other_kinds = []
        for host in hosts:
            try:
                async with asyncio.timeout(url.timeout or None):
                    return await _session(partial(_open, url, host, password, kind), writable, keeps_plans)
            except asyncpg.TargetServerAttributeNotMatched as error:
                failures.append(error)
                of_other_kinds.append(host)
            except _FAILURES as error:
                if _mistake(error) or _pooler_says(error, "authentication failed"):
                    raise
                failures.append(error)
        hosts = of_other_kinds
    raise failures[-1]


async def _session(
    open_: Callable[[int], Awaitable[Connection]], writable: bool, keeps_plans: bool
) -> Connection:
    """A pooler loses named statements and settings, so only a direct connection has any."""
    connection = await open_(_KEPT_STATEMENTS if keeps_plans else 0)
    try:
        is_pooled = (keeps_plans or writable) and await _is_pooled(connection)
        if keeps_plans and is_pooled:
            await connection.close()
            connection = await open_(0)
        elif keeps_plans:
            await connection.execute("SET plan_cache_mode = force_generic_plan")
        if writable and is_pooled:
            # asyncpg turns JIT off to look up a new type, which takes seconds with it. Outside a transaction,
            # that setting would go to some other client instead.
            async with connection.transaction():
                await connection.fetch(await connection.fetchval(sql("array_types")))
    except BaseException:
        connection.terminate()
        raise
    return connection


async def _is_pooled(connection: Connection) -> bool:
    """A pooler makes up the process id. `execute` with no arguments prepares nothing."""
    return (
        await connection.execute(f"SELECT WHERE pg_backend_pid() = {connection.get_server_pid()}")
        == "SELECT 0"
    )


async def _open(
    url: ConnectionUrl, host: str, password: str | None, kind: Any, statements: int, tries: int = 5
) -> Connection:
    try:
        connection = await asyncpg.connect(
            host,
            password=password,
            connection_class=_OneHost,
            timeout=url.timeout or _FOR_EVER,
            target_session_attrs=kind,
            statement_cache_size=statements,
        )
    except (asyncpg.ConnectionDoesNotExistError, ConnectionResetError) as error:
        # With TLS 1.3, the reset that follows a refusal of our certificate can overtake the reason.
        if tries == 1 or "sslcert=" not in host or _mistake(error):
            raise
        return await _open(url, host, password, kind, statements, tries - 1)
    connection.host = host
    for option in url.socket_options:
        with suppress(OSError):  # a Unix socket has no TCP options
            connection.socket.setsockopt(*option)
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
        if str(error).startswith(("`ssl", "root cert", "target_session")):  # any other text may quote the URL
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
