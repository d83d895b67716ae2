"""The yardstick: one binary COPY of the events into one jsonb column, with no index and no Kafka."""

import struct
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace

import asyncpg

from benchmarks.database import Database, sql
from benchmarks.events import Event
from benchmarks.meter import Meter, Turn
from benchmarks.report import Failed
from benchmarks.rig import Rig

_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_ROW = struct.Struct(">hib")  # one column, its length, and jsonb's format version
_TRAILER = b"\xff\xff"


class Yardstick:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._file = rig.folder / "events.copy"
        self._events = self._raw_bytes = 0

    def record(self, events: Iterable[Event]) -> Iterator[Event]:
        """Passes the events on, and writes them in COPY's format so that a turn has only to send them."""
        with self._file.open("wb") as file:
            file.write(_HEADER)
            for event in events:
                file.write(_ROW.pack(1, len(event.raw) + 1, 1) + event.raw)
                self._events += 1
                self._raw_bytes += len(event.raw)
                yield event
            file.write(_TRAILER)

    def turn(self, compression: str) -> Turn:
        with self._rig.fresh_database() as database, closing(Database(database.url)) as client:
            client.execute(f"SET default_toast_compression = {compression}")
            client.execute(sql("yardstick_table"))
            meter = Meter(self._rig, database, [])
            began, own_cpu = meter.read(), time.process_time()
            try:
                client.run(client.connection.copy_to_table("events", source=self._file, format="binary"))
            except asyncpg.DataError as error:
                raise Failed(f"a bare COPY cannot store these events: {error.args[0]}") from error
            own_cpu = time.process_time() - own_cpu
            used = meter.read() - began
            if (found := database.value("yardstick_count")) != self._events:
                raise Failed(f"wrong row counts: COPY stored {found:,} events, not {self._events:,}")
            return Turn.of(
                replace(used, worker=own_cpu, others=used.others - own_cpu),
                self._events,
                raw_bytes=self._raw_bytes,
                stored_bytes=database.value("stored_bytes"),
            )
