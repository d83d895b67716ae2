"""Where local servers keep their files, and how those stay private."""

import os
import re
from pathlib import Path
from typing import IO, Any

from platformdirs.unix import Unix

from ingester.observability.errors import UserError

_FOLDERS = Unix("lineage-ingester")  # on macOS too, where kept servers have always had these folders
_ERROR = re.compile(r"FATAL|PANIC|ERROR|[Ee]rror:|Exception")


def default_home() -> Path:
    """Where `local up` and `demo --keep` keep their servers."""
    return Path(os.environ.get("INGESTER_HOME") or _FOLDERS.user_state_dir).expanduser().absolute()


def cache_folder() -> Path:
    """Where downloads go. Root's are outside its home, which Postgres's user could not enter."""
    default = _FOLDERS.site_cache_dir if os.geteuid() == 0 else _FOLDERS.user_cache_dir
    return Path(os.environ.get("INGESTER_LOCAL_CACHE") or default).expanduser().absolute()


def make_private_folder(path: Path) -> None:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.stat().st_uid != os.geteuid():
            raise UserError(f"{path} belongs to another user; set INGESTER_HOME to a folder of your own")
        path.chmod(0o700)
    except OSError as error:
        raise UserError(f"cannot use {path}: {error.strerror}; check INGESTER_HOME") from error


def open_private(path: Path, mode: str) -> IO[Any]:
    return open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))


def write_private(path: Path, text: str) -> None:
    """Replaces the file whole, so a reader never sees half of it."""
    draft = path.with_name(path.name + ".new")
    with open_private(draft, "wb") as file:
        file.write(text.encode())
    draft.replace(path)


def explain(log: Path, offset: int = 0) -> str:
    """The log's first error, else its last line, and where to read the rest: fit for a one-line message."""
    text = log.read_bytes()[offset:].decode(errors="replace").replace(":\n", ": ")  # the cause comes next
    lines = [" ".join(line.split()) for line in text.splitlines() if line.strip()] or ["no output"]
    errors = [line for line in lines if _ERROR.search(line)]
    telling = "".join(char for char in (errors[0] if errors else lines[-1]) if char.isprintable())
    if len(telling) > 240:  # a chain of errors ends with its root
        telling = f"{telling[:80]} ... {telling[-155:]}"
    return f"{telling} (see {log})"
