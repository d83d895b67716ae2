"""Turns a file's bytes, gzipped or not and in any Unicode encoding, into UTF-8 with LF line ends."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from ingester.files.found import Unreadable

CHUNK = 2**18
_HEAD = 4  # enough to tell a format or an encoding, and so little that a slow pipe is not kept waiting
_GZIP = b"\x1f\x8b"
_OTHER_FORMATS = {
    "a zip archive": rb"PK\x03\x04",
    "a tar archive": rb"[^\n]{257}ustar[\0 ]",
    "compressed with bzip2": rb"BZh[1-9]",
    "compressed with xz": rb"\xfd7zX",
    "compressed with zstd": rb"\x28\xb5\x2f\xfd",
    "a Parquet file": rb"PAR1",
    "an Avro container": rb"Obj\x01",
}
# JSON starts with ASCII, so without a BOM the zero bytes tell the encoding.
_ENCODINGS = {
    "utf-32-le": rb"\xff\xfe\0\0|[\t-~]\0\0\0",
    "utf-32-be": rb"\0\0\xfe\xff|\0\0\0[\t-~]",
    "utf-16-le": rb"\xff\xfe|[\t-~]\0[\t-~]\0",
    "utf-16-be": rb"\xfe\xff|\0[\t-~]\0[\t-~]",
}


def text_chunks(read: Callable[[int], bytes]) -> Iterator[bytes]:
    """`read(n)` gives at most n bytes, and none at the end. Raises Unreadable after what could be read."""
    try:
        head, chunks = _with_head(iter(lambda: read(CHUNK), b""))
        if head.startswith(_GZIP):
            head, chunks = _with_head(_gunzip(chunks))
        if other := _first_match(_OTHER_FORMATS, head):
            raise Unreadable(f"this is {other}; only JSON text and gzip are read")
        if encoding := _first_match(_ENCODINGS, head):
            chunks = _transcode(chunks, encoding)
        yield from _unify_line_ends(chunks)
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror or error}") from error


def _first_match(patterns: dict[str, bytes], head: bytes) -> str | None:
    return next((name for name, pattern in patterns.items() if re.match(pattern, head)), None)


def _with_head(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= _HEAD:
            break
    return head, chain([head], chunks)


class _Stream(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(target), len(rest))
        target[:size], self._rest = rest[:size], rest[size:]
        return size


def _gunzip(chunks: Iterator[bytes]) -> Iterator[bytes]:
    try:
        with gzip.GzipFile(fileobj=io.BufferedReader(_Stream(chunks))) as file:
            # Unlike read(), read1() hands over what it has before it meets the damage.
            yield from iter(lambda: file.read1(CHUNK), b"")
    except EOFError as error:
        raise Unreadable("the gzip data is cut short; the rest of the file is missing") from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise Unreadable("the gzip data is damaged; what came before may be too") from error


def _transcode(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    # A lone surrogate is passed on, for validation to judge with the one event that holds it.
    decoder = codecs.getincrementaldecoder(encoding)("surrogatepass")
    try:
        for chunk in chunks:
            yield decoder.decode(chunk).encode(errors="surrogatepass")
        yield decoder.decode(b"", final=True).encode(errors="surrogatepass")
    except UnicodeDecodeError as error:
        yield error.object[: error.start].decode(encoding, "surrogatepass").encode(errors="surrogatepass")
        raise Unreadable(f"the text stops being {encoding.upper()} here") from error


def _unify_line_ends(chunks: Iterator[bytes]) -> Iterator[bytes]:
    after_return = False
    for chunk in filter(None, chunks):
        if after_return:
            chunk = chunk.removeprefix(b"\n")
        after_return = chunk.endswith(b"\r")
        yield chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in chunk else chunk
