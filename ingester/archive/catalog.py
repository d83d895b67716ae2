"""Finds the archive's tables, and makes them."""

from collections.abc import Mapping
from pathlib import Path
from uuid import UUID

import pyarrow as pa
from pyiceberg.catalog import Catalog, load_catalog
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError
from pyiceberg.table import Table as Iceberg
from pyiceberg.transforms import DayTransform

from ingester.archive import folder, reaching
from ingester.archive.table import Table
from ingester.archive.tidy import require_own_location
from ingester.observability.errors import UserError
from ingester.settings import Settings, label
from ingester.settings.archive import CATALOG

USES = ("run_inputs", "run_outputs")
RUN_TABLES = ("runs", *USES)
EDGES = ("dataset_edges", "column_edges")
# Each table, and the time by whose day it is partitioned.
TIMES = {
    "events": "event_time",
    **dict.fromkeys(RUN_TABLES, "first_event_at"),
    **dict.fromkeys(EDGES, "copied_at"),
}
_OURS = "lineage-ingester.format"
_PROPERTIES = {
    _OURS: "1",
    "commit.retry.num-retries": "0",  # what to add was decided by what the table held
    "commit.manifest-merge.enabled": "true",
    "write.metadata.delete-after-commit.enabled": "true",
    "write.metadata.previous-versions-max": "5",
    "write.metadata.metrics.default": "none",  # bounds would copy users' text into the manifests
}


class Archive:
    """Each table is seen as it was when this was made, with only the changes made through it."""

    def __init__(self, settings: Settings) -> None:
        if settings.archive is None:
            raise UserError(f"{label('archive')} is not set; give a folder, or catalog:NAME")
        self._namespace = settings.archive_namespace
        self._folder = None if settings.archive.startswith(CATALOG) else Path(settings.archive).resolve()
        self.place = str(self._folder or settings.archive)
        self.tables: dict[str, Table] = {}
        if not self._folder or (self._folder / folder.CATALOG_FILE).exists():
            with reaching(f"open {self.place}"):
                self._load(self._catalog())

    def __getitem__(self, name: str) -> Table:
        return self.tables[name]

    @property
    def id(self) -> UUID | None:
        """None until it has all its tables."""
        return self["events"].iceberg.metadata.table_uuid if len(self.tables) == len(TIMES) else None

    @property
    def versions(self) -> list[int]:
        """Each table's rises with every commit."""
        snapshots = (self[name].iceberg.current_snapshot() for name in TIMES)
        return [(each.sequence_number or 0) if each else 0 for each in snapshots]

    def prepare(self, schemas: Mapping[str, pa.Schema]) -> None:
        """Makes the tables and the columns that are missing."""
        with reaching(f"make the tables in {self.place}"):
            catalog = self._catalog()
            # A role may be given a namespace, and no right to make one.
            if not (self.tables or catalog.namespace_exists(self._namespace)):
                catalog.create_namespace_if_not_exists(self._namespace)
            for name, schema in schemas.items():
                if name in self.tables:
                    iceberg = self[name].iceberg
                else:
                    iceberg = catalog.create_table((self._namespace, name), schema, properties=_PROPERTIES)
                _complete(iceberg, schema, TIMES[name])
                self._add(name, iceberg)
                if not iceberg.current_snapshot():
                    require_own_location(self[name])
                self[name].publish()

    def _catalog(self) -> Catalog:
        if self._folder:
            return folder.catalog_in(self._folder)
        return load_catalog(self.place.removeprefix(CATALOG))

    def _load(self, catalog: Catalog) -> None:
        for name in TIMES:
            try:
                iceberg = catalog.load_table((self._namespace, name))
            except (NoSuchTableError, NoSuchNamespaceError):
                continue
            if iceberg.properties.get(_OURS) != _PROPERTIES[_OURS]:
                raise UserError(
                    f"table {self._namespace}.{name} in {self.place} is not one that this version archives "
                    f"to; choose another {label('archive_namespace')}"
                )
            if self._folder and not Path(iceberg.location()).is_relative_to(self._folder):
                raise UserError(
                    f"{self.place} is a copy of an archive in {Path(iceberg.location()).parents[1]}; "
                    "Iceberg keeps whole paths, so it can be used only there"
                )
            self._add(name, iceberg)

    def _add(self, name: str, iceberg: Iceberg) -> None:
        self.tables[name] = Table(name, iceberg, TIMES[name], in_folder=self._folder is not None)


def _complete(iceberg: Iceberg, schema: pa.Schema, time: str) -> None:
    bounded = [each.name for each in schema if each.name.endswith("_id") or pa.types.is_timestamp(each.type)]
    wanted = _PROPERTIES | {f"write.metadata.metrics.column.{name}": "full" for name in bounded}
    with iceberg.transaction() as transaction:
        if not wanted.items() <= iceberg.properties.items():
            transaction.set_properties(wanted)
        if missing := [each for each in schema if each.name not in iceberg.schema().column_names]:
            with transaction.update_schema() as columns:
                columns.union_by_name(pa.schema(missing))
        if iceberg.spec().is_unpartitioned():
            with transaction.update_spec() as spec:
                spec.add_field(time, DayTransform(), f"{time}_day")
