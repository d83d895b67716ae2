"""What the reference model makes of the events that were sent, worked out while the faults go on.

Rows and records are held as hashes, or a million events' would not fit in memory.
"""

import asyncio
import json
import multiprocessing
import os
import sys
from array import array
from collections import Counter, defaultdict
from hashlib import blake2b

from tests.store.relations import model as model_package
from tests.store.relations.compare import _frozen
from tests.store.relations.model import RELATIONS, History
from tests.store.relations.model.history import Event
from tests.support.store import open_store

_STILL_GROWING = 100  # of the latest sites; the workload shuffles about 20 together


class Expected:
    def __init__(self, folder, *, with_rows):
        self.relations = sorted(RELATIONS.keys() - {"dead_letters", "gaps"}) if with_rows else []
        self._folder = folder
        # Forks of one server agree on `hash`, which differs between other processes.
        self._pool = multiprocessing.get_context("forkserver").Pool(2, os.nice, [19])
        self._sites = {}  # file → its size, and the work on it

    def keep_up(self, leaving=_STILL_GROWING):
        files = sorted(self._folder.iterdir(), key=lambda file: int(file.stem))
        for file in files[: max(0, len(files) - leaving)]:
            if file not in self._sites or self._sites[file][0] != file.stat().st_size:
                self._sites[file] = (
                    file.stat().st_size,
                    self._pool.apply_async(_model, [file, self.relations]),
                )

    def hashes(self, name):
        """Of a relation's rows, or of the records that a facet stream is owed. Call `keep_up(0)` first."""
        return Counter(each for _, work in self._sites.values() for each in work.get().get(name, ()))

    def start_reading(self, database_url):
        """For each relation, the work of hashing the rows that the database has."""
        return {name: self._pool.apply_async(_stored, [database_url, name]) for name in self.relations}

    def close(self):
        self._pool.terminate()


def record_hash(event_id, dataset):
    return int.from_bytes(blake2b(f"{event_id} {dataset}".encode(), digest_size=8).digest(), signed=True)


def _model(file, relations):
    events = [json.loads(line) for line in file.read_bytes().splitlines()]
    found = defaultdict(list)
    for event in map(Event, events):  # each owes a record for itself, and one for each input and output
        if event.job:
            found["facets.run"].append(record_hash(event.id, None))
        for use in event.uses:
            found[f"facets.{use.side or 'dataset'}"].append(record_hash(event.id, use.name[1]))
    history = History(events)
    for name in relations:
        found[name] = [hash(_frozen(row)) for row in RELATIONS[name](history)]
    _forget_histories()
    return {name: array("q", hashes) for name, hashes in found.items()}


def _stored(database_url, relation):
    async def read():
        async with open_store(database_url) as store, store.connection.transaction():
            await store.connection.execute("SET cursor_tuple_fraction = 1; SET work_mem = '128MB'")
            rows = store.connection.cursor(f"SELECT * FROM lineage.{relation}", prefetch=5000)
            return array("q", [hash(_frozen(dict(row))) async for row in rows])

    return asyncio.run(read())


def _forget_histories():
    """The model caches what it works out, and with it every event."""
    for name, module in list(sys.modules.items()):
        for each in vars(module).values() if name.startswith(model_package.__name__) else ():
            if hasattr(each, "cache_clear"):
                each.cache_clear()
