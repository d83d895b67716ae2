"""The file of bearer tokens. It holds hashes, and is read again while a server runs."""

import asyncio
import hmac
import json
import logging
import secrets
import tomllib
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Annotated

import msgspec
from prometheus_client import Gauge

from ingester.observability.errors import UserError
from ingester.settings import label, read_secret

log = logging.getLogger(__name__)

_RELOAD_EVERY = 1.0


class Entry(msgspec.Struct, forbid_unknown_fields=True):
    """Patterns of namespaces: `jobs` and `datasets` to write through the gateway, `read` for `serve`."""

    name: str
    sha256: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    jobs: tuple[str, ...]
    datasets: tuple[str, ...]
    read: tuple[str, ...] = ()


class _File(msgspec.Struct, forbid_unknown_fields=True):
    token: list[Entry] = []


class Tokens:
    def __init__(self, path: Path, setting: str) -> None:
        """`setting` is the one that names the file, for errors."""
        self._path, self._setting = path, setting
        self._entries: list[Entry] = []
        self._use(_read(path, setting))

    def find(self, token: str) -> Entry | None:
        sent, found = _hash(token), None
        for entry in self._entries:  # all of them, so that the time taken tells nothing
            if hmac.compare_digest(entry.sha256, sent):
                found = entry
        return found if token else None

    async def follow(self, count: Gauge, stale: Gauge) -> None:
        """Opens the path anew each time: Kubernetes updates a Secret by swapping a symlink above it."""
        problem = None
        while True:
            count.set(len(self._entries))
            stale.set(problem is not None)
            await asyncio.sleep(_RELOAD_EVERY)
            try:
                self._use(await asyncio.to_thread(_read, self._path, self._setting))
                problem = None
            except UserError as error:
                if problem != str(error):
                    log.error("%s; the tokens from before stay in force", error)
                problem = str(error)

    def _use(self, entries: list[Entry]) -> None:
        if entries != self._entries:
            log.info("Tokens in force: %d", len(entries))
        self._entries = entries


def bearer(authorization: str) -> str:
    """The token in an Authorization header; empty if it holds none."""
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def add_token(
    path: Path,
    name: str,
    jobs: Sequence[str] = (),
    datasets: Sequence[str] = (),
    *,
    read: Sequence[str] = (),
    setting: str = "gateway_tokens_file",
) -> str:
    """Appends an entry to the file, and returns its token."""
    if not all(text.isprintable() for text in (name, *jobs, *datasets, *read)):
        raise UserError("a token's name and patterns must be printable text")
    if path.exists():
        _read(path, setting)  # a token in a broken file would never work
    token = f"lin_{secrets.token_urlsafe(32)}"
    fields = {"name": name, "sha256": _hash(token), "jobs": jobs, "datasets": datasets}
    if read:  # a gateway that is older than this key refuses the whole file
        fields["read"] = read
    lines = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(("\n" if file.tell() else "") + f"[[token]]\n{lines}")
    except OSError as error:
        raise UserError(f"{label(setting)}: cannot write {path}: {error.strerror}") from None
    return token


def _hash(token: str) -> str:
    """A token is 256 random bits, so it needs neither salt nor a slow hash."""
    return sha256(token.encode(errors="surrogatepass")).hexdigest()


def _read(path: Path, setting: str) -> list[Entry]:
    try:
        text = read_secret(path, label(setting)).removeprefix("\ufeff")
        entries = msgspec.convert(tomllib.loads(text), _File).token
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise UserError(f"{label(setting)}: {path} is not a file of tokens: {error}") from None
    if len({entry.sha256 for entry in entries}) < len(entries):
        raise UserError(f"{label(setting)}: {path} lists one hash twice")
    return entries
