"""Opens connections, and turns each way in which that fails into one line that holds no secret."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, TypeAlias

import asyncpg

from ingester.errors import UserError
from ingester.settings import Settings, label, missing, read_secret

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.Connection[asyncpg.Record]
else:
    Connection = asyncpg.Connection

_CONNECT_TIMEOUT = 10
_SETTING = label("database_url")


class Unreachable(UserError):
    """Postgres is away, which time may mend."""


async def connect(settings: Settings) -> Connection:
    if settings.database_url is None:
        raise missing("database_url")
    file = settings.database_password_file
    password = read_secret(file, label("database_password_file")) if file else None
    try:
        return await asyncpg.connect(
            settings.database_url.get_secret_value(),
            password=password,
            timeout=_CONNECT_TIMEOUT,
            statement_cache_size=0,  # a named statement would not survive PgBouncer's transaction mode
            server_settings={"application_name": "lineage-ingester"},
        )
    except asyncpg.InvalidPasswordError:
        setting = label("database_password_file") if file else _SETTING
        raise UserError(f"{setting}: Postgres refused the user or the password") from None
    except (
        asyncpg.InvalidAuthorizationSpecificationError,
        asyncpg.InvalidCatalogNameError,
        asyncpg.InsufficientPrivilegeError,
    ) as error:
        raise UserError(f"{_SETTING}: Postgres refused the connection: {describe(error)}") from None
    except ssl.SSLCertVerificationError as error:
        raise UserError(
            f"{_SETTING}: Postgres's certificate is not trusted: {error.verify_message}"
        ) from None
    except ValueError:  # its text may quote the URL
        raise UserError(
            f"{_SETTING} must look like postgresql://user:password@host:5432/database, with any odd "
            "character in the password percent-encoded"
        ) from None
    except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
        raise Unreachable(f"{_SETTING}: cannot reach Postgres: {describe(error)}") from None


@asynccontextmanager
async def connected(settings: Settings) -> AsyncIterator[Connection]:
    """One connection, for a command that runs once."""
    connection = await connect(settings)
    try:
        yield connection
    finally:
        connection.terminate()


def describe(error: BaseException) -> str:
    """The first line only: Postgres's DETAIL and CONTEXT quote the data."""
    if isinstance(error, TimeoutError):
        return "no answer in time"
    return str(error).partition("\n")[0] or type(error).__name__
