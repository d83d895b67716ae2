"""Reads a file of naming rules or annotations."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ingester.observability.errors import UserError

T = TypeVar("T")

_LARGEST_FILE = 2**20


def read_site_file(path: Path, parse: Callable[[str], T]) -> T:
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
        if len(content) > _LARGEST_FILE:
            raise UserError("it is larger than 1 MiB")
        return parse(content.decode("utf-8-sig"))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"{path}: TOML must be saved as UTF-8") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
