"""`ingester run`, watched: python -m tests.chaos.watched FOLDER [commit-early]

FOLDER/in_flight counts the unfinished batches. When FOLDER/hold names an agent, the next batch of new events
stops in front of that agent for good, and FOLDER/held lists them. All else goes on, offset commits included.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

from ingester.cli import main
from ingester.kafka.source import Source
from ingester.worker.app import App

_ENOUGH_EVENTS = 10  # not to be duplicates, all of them
_COMMIT_INTERVALS = 0.35


class Watcher:
    def __init__(self, folder):
        self._folder = folder
        self._in_flight = 0
        self._counter = os.open(folder / "in_flight", os.O_WRONLY)

    def watch(self, steps):
        first, *_, last = steps

        def watched(name):
            async def step(batch):
                self._count(name == first)
                await self._hold_if_asked(name, batch)
                await steps[name](batch)
                self._count(-(name == last))

            return step

        return {name: watched(name) for name in steps}

    def _count(self, change):
        self._in_flight += change
        os.pwrite(self._counter, b"%4d" % self._in_flight, 0)

    async def _hold_if_asked(self, agent, batch):
        request = self._folder / "hold"
        if not request.exists() or request.read_text() != agent:
            return
        asked_at = request.stat().st_mtime
        ids = [each.event.id for each in batch.arrivals if each.message.timestamp > asked_at]
        if len(ids) >= _ENOUGH_EVENTS:
            await asyncio.sleep(_COMMIT_INTERVALS)  # an offset that was stored too soon gets committed
            (self._folder / "draft").write_text(json.dumps(ids))
            (self._folder / "draft").rename(self._folder / "held")
            await asyncio.Event().wait()


def commit_early():
    """The bug that the suite must catch: offsets move as soon as a batch is read."""
    batches = Source.batches

    async def early(source):
        async for batch in batches(source):
            batch.finish()
            batch.finish = lambda: None
            yield batch

    Source.batches = early


if __name__ == "__main__":
    watcher, chain = Watcher(Path(sys.argv[1])), App.chain
    App.chain = lambda app, name, batches, steps: chain(app, name, batches, watcher.watch(steps))
    if sys.argv[2:] == ["commit-early"]:
        commit_early()
    sys.argv[1:] = ["run"]
    main()
