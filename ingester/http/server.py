"""The HTTP server of a worker, a gateway or `serve`: `/metrics`, `/healthz` and `/readyz`."""

import errno
import ipaddress
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import REGISTRY, CollectorRegistry
from prometheus_client.aiohttp import make_aiohttp_handler

from ingester.observability.errors import UserError
from ingester.settings import label

log = logging.getLogger(__name__)

Problems = Callable[[], list[str]]
DEFAULT_PORT = 6066


def observable(
    *, health: Problems, readiness: Problems, registry: CollectorRegistry = REGISTRY
) -> web.Application:
    app = web.Application()
    app.router.add_get("/metrics", make_aiohttp_handler(registry))
    app.router.add_get("/healthz", _probe(health))
    app.router.add_get("/readyz", _probe(readiness))
    return app


def is_loopback(listen: str) -> bool:
    host = listen.rpartition(":")[0].strip("[]")
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@asynccontextmanager
async def serving(app: web.Application, listen: str | None, **limits: Any) -> AsyncIterator[web.Server]:
    """`limits` go to aiohttp's request handler."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=5, **limits)
    await runner.setup()
    assert runner.server
    try:
        await _bind(runner, listen)
        log.info("Listening on %s:%d", *runner.addresses[0][:2])
        yield runner.server
    finally:
        await runner.cleanup()


async def _bind(runner: web.AppRunner, listen: str | None) -> None:
    host, _, port = (listen or f"127.0.0.1:{DEFAULT_PORT}").rpartition(":")
    try:
        await web.TCPSite(runner, host.strip("[]"), int(port)).start()
    except (OSError, OverflowError) as error:
        if listen or getattr(error, "errno", None) != errno.EADDRINUSE:
            raise UserError(f"{label('listen')}: cannot listen on {host}:{port}: {error}") from None
        await web.TCPSite(runner, host, 0).start()  # a second worker on one machine needs no setting


def _probe(problems: Problems) -> Handler:
    async def answer(_: web.Request) -> web.Response:
        found = problems()
        return web.json_response({"ok": not found, "problems": found}, status=503 if found else 200)

    return answer
