"""Puts what the stored events give in place of the rows that runs share, with what pruned events left."""

from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from msgspec import structs

from ingester.facets.content import mentioned
from ingester.facets.stored import StoredFacets
from ingester.model.events import Facet, Rejection
from ingester.model.merge.history import history_id
from ingester.model.shared import TIME_AND_RANK, History
from ingester.operations.rebuild.rebuilder import Rebuilder
from ingester.projector import copies, shared
from ingester.projector.queue import Work
from ingester.projector.session import Session
from ingester.rules.basics import NIL, Id, Time
from ingester.settings.parsing import ParsingSettings
from ingester.store import sql

_LEFT_OVER = (
    "SELECT store.horizon(), ARRAY(SELECT key FROM unnest($1::text[]) AS key WHERE store.is_left_over(key))"
)


class Replacer:
    """It works in the projector's stead, on a connection with `raw_values`."""

    def __init__(self, rebuilder: Rebuilder, masking: ParsingSettings | None) -> None:
        self._rebuilder = rebuilder
        self._session = Session(rebuilder.connection, 0)
        self._masks = bool(masking)
        self._facets = StoredFacets(masking)
        self._from_log = StoredFacets(remembers=True)

    async def rows(self, kind: shared.Kind, ids: Sequence[UUID]) -> None:
        """`ids` begin the keys of the rows."""
        await self._rebuilder.transaction(lambda: self._rows(kind, [id.bytes for id in ids]), projects=True)

    async def left_overs(self, of_job: bool, ids: Sequence[UUID]) -> None:
        """Reads, by today's rules, the latest facets that only pruned events gave these jobs or datasets."""
        raw = [id.bytes for id in ids]
        await self._rebuilder.transaction(lambda: self._left_overs(of_job, raw), projects=True)

    async def _rows(self, kind: shared.Kind, ids: list[Id]) -> None:
        session, work, table = self._session, Work(0, repairs=True), kind.table
        query = f"SELECT {', '.join(table.columns[: table.key])} FROM store.{table.name}"
        keys = await session.connection.fetch(f"{query} WHERE {table.columns[0]} = ANY ($1)", ids)
        stored = await shared.load(session, kind, map(tuple, keys))
        derived = await shared.rederived(session, kind, stored)
        sort_keys = [key for row in stored.values() for key in row.sort_keys()]
        ((horizon, left_over),) = await session.connection.fetch(_LEFT_OVER, sort_keys)
        gone = set(left_over)

        rows = {}
        for key, row in stored.items():
            new = derived.get(key)
            # An event that was masked has another id now, and is gone without having been pruned.
            masked = {each[:TIME_AND_RANK] for each in new.sort_keys()} if new and self._masks else set()
            pruned = {each for each in row.sort_keys() if each in gone and each[:TIME_AND_RANK] not in masked}
            kept = row.left_over(horizon, pruned)
            if merged := (kept.merged(new) if kept and new else kept or new):
                rows[key] = merged
            if new and kind is shared.HISTORY:
                shared.want_content(work, new)
            elif merged and kind in (shared.JOBS, shared.DATASETS):
                shared.want_facets(work, kind is shared.JOBS, merged, {})
        if kind is shared.HISTORY:
            await session.connection.execute(
                "SELECT store.forget_history($1)", [id for (id,) in stored.keys() - rows]
            )
        await shared.save(session, kind, stored, rows)
        await copies.copy(session, work, sorted(copies.wanted(work)), self._from_log)

    async def _left_overs(self, of_job: bool, ids: list[Id]) -> None:
        session, work = self._session, Work(0, repairs=True)
        latest, contents = [], {}
        for owner, id, name, body, at in await session.connection.fetch(
            sql("rebuild/left_over_facets"), ids, of_job
        ):
            with suppress(Rejection):  # its body stays as it is
                facet = structs.replace(self._facets.one(of_job, name, body), id=id.hex())
                latest.append((owner, of_job, facet))
                if not of_job and (row := _history(owner, facet, at)):
                    contents[(row.id,)] = row, facet
        await copies.save_facets(session, work, latest)

        names = {
            id: (bytes.fromhex(id), *name, None, None)
            for _, facet in contents.values()
            for id, *name in mentioned(facet)
        }
        await session.connection.execute("SELECT store.write_names('{}', $1)", sorted(names.values()))
        stored = await shared.load(session, shared.HISTORY, contents)
        await shared.save(
            session, shared.HISTORY, {}, {key: row for key, (row, _) in contents.items() if key not in stored}
        )
        await copies.lay_out(session, work, contents.values())


def _history(dataset_id: Id, facet: Facet, at: Time) -> History | None:
    if facet.name not in ("schema", "symlinks", "lifecycleStateChange") or not facet.normal:
        return None
    if facet.normal.get("fields") == []:
        return None
    content = facet.normal["content"]
    id = history_id((dataset_id.hex(), NIL.hex(), content))
    return History(bytes.fromhex(id), dataset_id, NIL, bytes.fromhex(content), at, at, facet.name)
