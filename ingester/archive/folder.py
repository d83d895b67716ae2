"""An archive that is only a folder. Its catalog is a SQLite file there."""

import os
import shutil
from pathlib import Path
from typing import Any

from pyiceberg.catalog import Catalog
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.io.pyarrow import PyArrowFile, PyArrowFileIO
from pyiceberg.table import Table
from sqlalchemy import URL

CATALOG_FILE = "catalog.db"


def catalog_in(folder: Path) -> Catalog:
    folder.mkdir(parents=True, exist_ok=True)
    uri = URL.create("sqlite", database=str(folder / CATALOG_FILE)).render_as_string()
    properties = {"uri": uri, "warehouse": str(folder), "py-io-impl": f"{__name__}.{DurableIO.__name__}"}
    return SqlCatalog("archive", **properties)


def publish(table: Table) -> None:
    """Names the current version as Iceberg's Hadoop tables do, so that readers need no catalog."""
    current = Path(table.metadata_location)
    version = int(current.name.partition("-")[0])
    named, hint = current.with_name(f"v{version}.metadata.json"), current.with_name("version-hint.text")
    draft = current.with_name(f".{os.getpid()}.draft")
    shutil.copyfile(current, draft)
    _sync(draft)
    draft.replace(named)
    draft.write_text(str(version))
    draft.replace(hint)
    for each in current.parent.glob("v*.metadata.json"):
        if int(each.name[1:].partition(".")[0]) < version - 1:  # a reader may have just read the last hint
            each.unlink(missing_ok=True)


class DurableIO(PyArrowFileIO):
    """A prune outlasts a power cut, so what it trusts must too."""

    def new_output(self, location: str) -> PyArrowFile:
        return _DurableFile(location, location, self.fs_by_scheme("file", None))


class _DurableFile(PyArrowFile):
    def create(self, overwrite: bool = False) -> Any:
        return _DurableStream(super().create(overwrite), Path(self.location))


class _DurableStream:
    def __init__(self, stream: Any, path: Path) -> None:
        self._stream, self._path = stream, path

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stream.close()
        for each in (self._path, *self._path.parents[:5]):  # up to the archive's own folder
            if os.access(each, os.R_OK):
                _sync(each)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
