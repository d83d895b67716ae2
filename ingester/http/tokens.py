"""The file of bearer tokens. It holds hashes, and is read again while the gateway runs."""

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

from ingester.http.gateway import metrics
from ingester.http.gateway.refusal import Refusal
from ingester.http.gateway.scope import Scope
from ingester.observability.errors import UserError
from ingester.settings import label, read_secret

log = logging.getLogger(__name__)

_SETTING = label("gateway_tokens_file")
_RELOAD_EVERY = 1.0


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    sha256: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    jobs: tuple[str, ...]
    datasets: tuple[str, ...]


class _File(msgspec.Struct, forbid_unknown_fields=True):
    token: list[_Entry] = []


class Tokens:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._entries: list[_Entry] = []
        self._use(_read(path))

    def scope_of(self, authorization: str) -> Scope:
        scheme, _, token = authorization.partition(" ")
        sent, found = _hash(token.strip()), None
        for entry in self._entries:  # all of them, so that the time taken tells nothing
            if hmac.compare_digest(entry.sha256, sent):
                found = entry
        if found is None or scheme.lower() != "bearer" or not token.strip():
            raise Refusal("unauthorized", "the Authorization header must hold a known bearer token")
        return Scope(found.jobs, found.datasets)

    async def follow(self) -> None:
        """Opens the path anew each time: Kubernetes updates a Secret by swapping a symlink above it."""
        problem = None
        while True:
            await asyncio.sleep(_RELOAD_EVERY)
            try:
                self._use(await asyncio.to_thread(_read, self._path))
                problem = None
            except UserError as error:
                if problem != str(error):
                    log.error("%s; the tokens from before stay in force", error)
                problem = str(error)
            metrics.TOKENS_STALE.set(problem is not None)

    def _use(self, entries: list[_Entry]) -> None:
        if entries != self._entries:
            log.info("Tokens in force: %d", len(entries))
        self._entries = entries
        metrics.TOKENS.set(len(entries))


def add_token(path: Path, name: str, jobs: Sequence[str], datasets: Sequence[str]) -> str:
    """Appends an entry to the file, and returns its token."""
    if not all(text.isprintable() for text in (name, *jobs, *datasets)):
        raise UserError("a token's name and patterns must be printable text")
    if path.exists():
        _read(path)  # a token in a broken file would never work
    token = f"lin_{secrets.token_urlsafe(32)}"
    fields = {"name": name, "sha256": _hash(token), "jobs": jobs, "datasets": datasets}
    lines = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(("\n" if file.tell() else "") + f"[[token]]\n{lines}")
    except OSError as error:
        raise UserError(f"{_SETTING}: cannot write {path}: {error.strerror}") from None
    return token


def _hash(token: str) -> str:
    """A token is 256 random bits, so it needs neither salt nor a slow hash."""
    return sha256(token.encode(errors="surrogateescape")).hexdigest()


def _read(path: Path) -> list[_Entry]:
    try:
        text = read_secret(path, _SETTING).removeprefix("\ufeff")
        entries = msgspec.convert(tomllib.loads(text), _File).token
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise UserError(f"{_SETTING}: {path} is not a file of tokens: {error}") from None
    if len({entry.sha256 for entry in entries}) < len(entries):
        raise UserError(f"{_SETTING}: {path} lists one hash twice")
    return entries
