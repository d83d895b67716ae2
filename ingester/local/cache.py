"""A download cache that is safe when several processes fill it at once, or one is interrupted."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from ingester.local.files import cache_folder
from ingester.observability.errors import UserError

log = logging.getLogger(__name__)


class Unavailable(UserError):
    """A program or library that is not on this machine and cannot be fetched."""


def cached(name: str, key: Sequence[str], fill: Callable[[Path, Path], None]) -> Path:
    """The folder that `fill(folder, log)` has filled for this key, now or earlier.

    It is filled in place and then marked, because conda packages cannot be moved once installed.
    """
    digest = hashlib.sha256("\n".join(key).encode()).hexdigest()[:12]
    folder = cache_folder() / f"{name}-{digest}"
    complete = folder / ".complete"
    try:
        if complete.exists():
            return folder
        _make_readable_folder(folder.parent)
        with FileLock(f"{folder}.lock"):
            if not complete.exists():
                log.info("Fetching %s into %s (once)", name, folder.parent)
                shutil.rmtree(folder, ignore_errors=True)
                _make_readable_folder(folder)
                output = Path(f"{folder}.log")
                output.unlink(missing_ok=True)
                fill(folder, output)
                complete.touch()
    except OSError as error:
        raise Unavailable(
            f"cannot write to {folder.parent}: {error.strerror}; set INGESTER_LOCAL_CACHE to another folder"
        ) from error
    return folder


def _make_readable_folder(path: Path) -> None:
    """Whatever the umask: when we are root, Postgres runs from here as another user."""
    if not path.is_dir():
        path.mkdir(parents=True, exist_ok=True)
        path.chmod(0o755)
