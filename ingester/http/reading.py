"""How a route of `serve` reads. A failure is an aiohttp HTTP error whose `text` is fit to show to anyone."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from aiohttp import web

from ingester.observability.errors import UserError
from ingester.queries.marquez.pages import TooLarge
from ingester.queries.pool import Overloaded, Pool, Snapshot, TooSlow
from ingester.queries.rights import is_limited
from ingester.settings import Settings

log = logging.getLogger(__name__)

POOL = web.AppKey("pool", Pool)
SETTINGS = web.AppKey("settings", Settings)
# The patterns that this reader is limited to; None is no limit. Unset, nothing can be read.
NAMESPACES: web.RequestKey[Sequence[str] | None] = web.RequestKey("namespaces")
LIMITED = web.RequestKey("limited", bool)  # by a token or by the server's role; set once it has read

_SOON = {"Retry-After": "1"}


@asynccontextmanager
async def snapshot(request: web.Request) -> AsyncIterator[Snapshot]:
    """One read-only transaction, with the reader's rights and the server's limits."""
    opened = False
    try:
        async with request.config_dict[POOL].snapshot(request[NAMESPACES]) as reading:
            opened = True
            request[LIMITED] = request[NAMESPACES] is not None or await is_limited(reading)
            yield reading
    except TooLarge as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    except TooSlow as error:
        raise web.HTTPServiceUnavailable(text=str(error)) from None
    except Overloaded as error:
        raise web.HTTPServiceUnavailable(text=str(error), headers=_SOON) from None
    except UserError as error:  # it may name a host or a role; the readiness check logs it, once
        log.log(logging.WARNING if opened else logging.DEBUG, "Cannot read: %s", error)
        raise web.HTTPServiceUnavailable(text="the database is unavailable", headers=_SOON) from None
