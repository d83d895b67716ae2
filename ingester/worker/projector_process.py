"""Makes a busy worker's passes in another process, so that they and its batches each have a core.

The worker writes its settings, then a line for each pass. The process answers whether the pass took anything,
and ends at once when its input does, so it never outlives the worker.
"""

import asyncio
import pickle
import sys
from contextlib import closing, suppress
from typing import Self

from ingester import projector
from ingester.observability.logs import configure_logging
from ingester.observability.memory import collect_seldom
from ingester.settings import Settings

_TO_END_ITS_PARSER = 1.0  # seconds; a container has no init to reap an orphan


class ProjectorProcess:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._process, self._requests, self._answers = process, process.stdin, process.stdout

    @classmethod
    async def start(cls, settings: Settings) -> Self:
        pipe = asyncio.subprocess.PIPE
        # In a session of its own, Ctrl-C does not reach it while the worker drains.
        self = cls(
            await asyncio.create_subprocess_exec(
                sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe, start_new_session=True
            )
        )
        self._requests.write(pickle.dumps(settings).hex().encode() + b"\n")
        return self

    async def project(self) -> bool:
        if not self._requests.is_closing():
            self._requests.write(b"\n")
        if not (answer := await self._answers.readline()):
            raise ChildProcessError("its process has ended")
        return answer == b"True\n"

    async def close(self) -> None:
        """A pass that is cut short has done nothing."""
        self._requests.close()
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), _TO_END_ITS_PARSER)
        finally:
            with suppress(ProcessLookupError):
                self._process.kill()
        await self._process.wait()


async def _serve() -> None:
    requests = asyncio.StreamReader(limit=sys.maxsize)
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(requests), sys.stdin
    )
    settings: Settings = pickle.loads(bytes.fromhex((await requests.readline()).decode()))  # from our parent
    configure_logging(settings.log_level)
    collect_seldom()

    with closing(projector.database(settings)) as database:
        request = asyncio.create_task(requests.readline())
        while await request:
            request = asyncio.create_task(requests.readline())
            making = asyncio.create_task(database.call(projector.project))
            await asyncio.wait([request, making], return_when=asyncio.FIRST_COMPLETED)
            if making.done():
                print(making.result(), flush=True)


if __name__ == "__main__":
    asyncio.run(_serve())
