import json
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ingester.model.events import Event
from ingester.operations.demo.sample import sample_messages
from ingester.queries.export import Filter, copy_events
from ingester.queries.pool import Pool, Snapshot
from ingester.store.connection import connected
from tests.cli.queries.support import HOSTILE, feeds, output, refusal
from tests.support.events import at, dataset, dataset_event, encode, facet, job_event, run_event, run_id
from tests.support.rig import Rig, environment_with
from tests.support.servers import fresh_database, query
from tests.support.store import fingerprints, open_store

NUMBERS = b"[1.10,0.1234567890123456789012345678901234567890,18446744073709551617,1e3,-0.0,1e400,1E-30]"


def with_numbers():
    event = run_event(run=7, run_facets={"odd": facet(numbers="HERE")}, beside="HERE")
    return encode(event).replace(b'"HERE"', NUMBERS)


async def rebuilds_itself(store, messages):
    """Returns how many events there were."""
    await store.write(*(m for m in messages if all(type(each) is Event for each in store.parser.parse(m))))
    before, exported = await fingerprints(store.connection), output(store, "export")
    await store.clear()
    await store.write(*exported.encode().split(b"\n")[:-1])
    assert await fingerprints(store.connection) == before
    assert output(store, "export") == exported
    return before["events"][0]


async def test_a_full_export_rebuilds_the_same_rows(store):
    repaired = [
        run_event(
            "complete", "no uuid", "2025-03-04 10:00:00.123456789", inputs=None, text="\0 \ud800 \u2028"
        ),
        run_event(run=2, run_facets={"conf": facet(password="hunter2", nan=float("nan")), "none": None}),
        job_event(job_facets={"sql": facet(_deleted=True)}),
        [run_event(run=3), run_event(run=4)],
        *(feeds(name, "hub", name) for name in HOSTILE),
    ]
    messages = [*sample_messages(datetime.now(UTC)), *map(encode, repaired), with_numbers()]
    assert await rebuilds_itself(store, messages) > len(HOSTILE) + 20
    assert "hunter2" not in output(store, "export")


@pytest.mark.slow
async def test_so_does_an_export_of_real_events(store, test_data):
    files = sorted((test_data / "corpus").rglob("*.jsonl"))
    assert await rebuilds_itself(store, [line for f in files for line in f.read_bytes().splitlines()]) > 400


@pytest.mark.slow
async def test_send_takes_what_export_writes(store, kafka, postgres, prefix, tmp_path):
    await store.write(with_numbers(), *(feeds(name, "hub", name) for name in HOSTILE))
    (file := tmp_path / "export.jsonl").write_text(output(store, "export"))
    with fresh_database(postgres) as url, closing(Rig(kafka.brokers, url, prefix, tmp_path)) as rig:
        assert rig.command("send", str(file)).returncode == 0
        assert rig.command("run", "--until-idle").returncode == 0
        async with open_store(url) as rebuilt:
            assert await fingerprints(rebuilt.connection) == await fingerprints(store.connection)


async def test_numbers_are_exact(store):
    await store.write(with_numbers())
    exact = f"[1.10,0.{'1234567890' * 4},18446744073709551617,1000,0.0,1{'0' * 400},0.{'0' * 29}1]"
    assert output(store, "export").count(exact) == 2


async def test_filters_narrow_it_and_the_oldest_come_first(store):
    odd = "it's %s $1 \\ \"{,}"
    await store.write(
        *(run_event(run=1, time=at(3)), run_event("START", 1, at(1)), run_event(run=2, time=at(2), job=odd)),
        *(job_event(time=at(4), namespace=odd), dataset_event(dataset("d"), at(5))),
    )

    def minutes(*filters):
        return [
            int(json.loads(line)["eventTime"][14:16])
            for line in output(store, "export", *filters).splitlines()
        ]

    assert minutes() == [1, 2, 3, 4, 5]
    assert minutes("--since", at(2), "--until", at(4)) == [2, 3]
    assert minutes("--job", "bake") == [1, 3, 4]
    assert minutes("--job", "bake", "--job", odd, "--namespace", "bakery") == [1, 2, 3]
    assert minutes("--namespace", odd) == [4]
    assert minutes("--run", run_id(1)) == [1, 3]
    assert minutes("--run", run_id(1), "--run", run_id(2), "--since", at(2)) == [2, 3]
    assert minutes("--job", "' OR true --") == minutes("--since", "1h") == []
    assert "Invalid value" in refusal(store, "export", "--run", "7")


def bulky(count):
    """A megabyte each, and cheap to store, since they share it."""
    shared = {"big": facet(text="x" * 2**20)}
    return [run_event(run=n, time=at(n), run_facets=shared) for n in range(count)]


async def test_it_streams_from_one_snapshot(store, database_url):
    await store.write(*bulky(30))  # more than the sockets hold, so Postgres is still at work meanwhile
    pieces = []

    def take(lines):
        if not pieces:
            query(database_url, "WITH gone AS (DELETE FROM store.facets) DELETE FROM store.events")
        pieces.append(len(lines))

    async with connected(store.settings) as connection:
        assert await copy_events(Snapshot(connection), Filter(), take) == 30
    assert sum(pieces) > 30 * 2**20
    assert max(pieces) < 3 * 2**20
    assert output(store, "export") == ""


def exporting(database_url, stdout):
    command, environment = (
        [sys.executable, "-m", "ingester", "export"],
        environment_with(database_url=database_url),
    )
    return subprocess.Popen(command, env=environment, stdout=stdout, stderr=subprocess.PIPE)


async def test_a_closed_pipe_ends_it_quietly(store, database_url):
    await store.write(*bulky(3))
    with exporting(database_url, subprocess.PIPE) as process:
        assert process.stdout.read(1) == b"{"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
async def test_a_full_disk_is_an_error(store, database_url):
    await store.write(run_event())
    with Path("/dev/full").open("wb") as full, exporting(database_url, full) as process:
        assert process.stderr.read() == b"error: the export is incomplete: No space left on device\n"
        assert process.wait() == 1


async def test_a_write_that_fails_after_the_last_row_does_not_hang(store):
    def fail(_):
        raise LookupError

    await store.write(run_event())
    with closing(Pool(store.settings)) as pool:
        for _ in range(30):  # it takes the end of the COPY arriving with its data
            with pytest.raises(LookupError):
                async with pool.snapshot() as snapshot:
                    await copy_events(snapshot, Filter(), fail)
