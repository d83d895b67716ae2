"""Reads a request's body within limits on its size, its time and the memory of all requests together."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.http import HttpProcessingError

from ingester.http.gateway import metrics
from ingester.http.gateway.refusal import Refusal
from ingester.settings import Settings

SMALL = 64 * 1024  # each request has this much of its own, so large ones cannot crowd out the usual kind
_GZIP = 16 + zlib.MAX_WBITS


class BodyBuffer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._capacity = max(settings.gateway_buffer_bytes, settings.max_event_bytes)
        self._requests = self._buffered = 0
        metrics.IN_FLIGHT.set_function(lambda: self._requests)
        metrics.BUFFERED.set_function(lambda: self._buffered)

    @asynccontextmanager
    async def hold(self, request: web.Request) -> AsyncIterator[bytes]:
        """The body, decompressed. It counts against the limits until the block ends."""
        if self._requests >= self._settings.gateway_max_requests:
            raise Refusal("busy", "the gateway has too many requests")
        self._requests += 1
        pieces: list[bytes] = []
        size = charged = 0
        try:
            try:
                async with asyncio.timeout(self._settings.gateway_body_timeout):
                    async for piece in self._pieces(request):
                        size += len(piece)
                        self._check_size(size)
                        more = max(0, size - SMALL) - charged
                        if self._buffered + more > self._capacity:
                            raise Refusal("busy", "the gateway's buffer is full")
                        self._buffered += more
                        charged += more
                        pieces.append(piece)
            except TimeoutError:
                raise Refusal("too_slow", "the body did not arrive in time") from None
            except (OSError, HttpProcessingError, web.RequestPayloadError):
                raise Refusal("invalid", "the body is cut short or wrongly framed") from None
            body = b"".join(pieces)
            pieces.clear()
            yield body
        finally:
            pieces.clear()  # a refusal's traceback keeps this frame alive
            self._requests -= 1
            self._buffered -= charged

    async def _pieces(self, request: web.Request) -> AsyncIterator[bytes]:
        encoding = ",".join(request.headers.getall("Content-Encoding", ())).lower()
        if encoding not in ("", "identity", "gzip", "x-gzip"):
            raise Refusal("unknown_encoding", "Content-Encoding must be gzip, or absent")
        self._check_size(request.content_length or 0)
        gzip = _Gunzip() if encoding.endswith("gzip") else None
        received = 0
        async for chunk in request.content.iter_chunked(SMALL):
            received += len(chunk)
            self._check_size(received)
            for count, piece in enumerate(gzip.feed(chunk) if gzip else (chunk,)):
                if count:
                    await asyncio.sleep(0)
                if piece:
                    yield piece
        if gzip and not gzip.ended:
            raise Refusal("invalid", "the body's gzip stream is cut short")

    def _check_size(self, size: int) -> None:
        if size > self._settings.max_event_bytes:
            raise Refusal("too_large", f"the body is larger than {self._settings.max_event_bytes} bytes")


class _Gunzip:
    """Inflates a small piece at a time, so that a bomb is stopped at the limit."""

    def __init__(self) -> None:
        self._member = zlib.decompressobj(_GZIP)

    @property
    def ended(self) -> bool:
        return self._member.eof

    def feed(self, data: bytes) -> Iterator[bytes]:
        while data:  # output that is still held back comes with the next input, as the trailer is unread
            if self.ended:
                self._member = zlib.decompressobj(_GZIP)
            try:
                piece = self._member.decompress(data, SMALL)
            except zlib.error:
                raise Refusal("invalid", "the body is not gzip") from None
            data = self._member.unused_data if self.ended else self._member.unconsumed_tail
            yield piece
