"""The harness at a small size: that it measures, and that it fails a wrong run. No speed is asserted."""

import asyncio
import subprocess
import sys
from pathlib import Path

import asyncpg
import pytest
from confluent_kafka import TopicPartition

from benchmarks import peer
from benchmarks.archive import archive
from benchmarks.events import over_days, read
from benchmarks.growth import growth
from benchmarks.incidents.delay import delay
from benchmarks.latency import latency
from benchmarks.locks import watching_locks
from benchmarks.product import CHECKOUT, drain, start_product
from benchmarks.report import Failed
from benchmarks.retention import retention
from benchmarks.revision import install, revision
from benchmarks.rig import start_rig, wait
from benchmarks.topic import Topic
from tests.support.servers import skip_if_unavailable

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def rig():
    with skip_if_unavailable(), start_rig() as rig:
        yield rig


def benchmark(*arguments):
    """The rows of the tables that it prints, by their first cell."""
    command = [sys.executable, "-m", "benchmarks", *arguments]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return tables(result.stdout)


def tables(markdown):
    lines = [line[2:-2].split(" | ") for line in markdown.splitlines() if line.startswith("|")]
    return {first: rest for first, *rest in lines}


def number(cell):
    return float(cell.replace(",", ""))


@pytest.mark.usefixtures("rig")  # skips if the servers cannot be fetched
def test_the_comparison_measures_every_contender():
    rows = benchmark("--no-peer", "--count", "3000", "--rounds", "1")

    for contender in ("ingester, `default`", "ingester, `sink-only`", "bare `COPY`"):
        row = dict(zip(rows["Contender"], rows[contender], strict=True))
        assert number(row["Events"]) >= 3000
        for figure in ("Events/s", "Worker µs", "Postgres µs", "Stored bytes"):
            assert number(row[figure]) > 0, (contender, figure)
    assert all(number(ratio) > 0 for ratio in rows["against bare `COPY`"])


def test_a_revision_is_run_in_turn_with_this_checkout(rig, tmp_path, capsys):
    used, other = tmp_path / "used", tmp_path / "python"
    other.write_text(f'#!/bin/sh\necho >> {used}\nPYTHONPATH={CHECKOUT} exec {sys.executable} "$@"\n')
    other.chmod(0o755)

    revision(rig, read(None, 1000, None), against="old", python=other, rounds=1, partitions=1)

    rows = tables(capsys.readouterr().out)
    ours, theirs = (number(rows[name][1]) for name in ("this checkout", "old"))
    assert number(rows["Events/s"][0]) == pytest.approx(ours / theirs, abs=0.02)
    assert used.read_text() == "\n"


def test_an_unknown_revision_is_named():
    with pytest.raises(Failed, match="no-such-tag is no commit"):
        install("no-such-tag")


def test_a_run_that_misses_one_event_fails(rig):
    topic = Topic(rig, 1)
    topic.load(read(None, 999, None))
    (deleted,) = rig.broker.admin.delete_records([TopicPartition(topic.name, 0, 1)]).values()
    deleted.result()

    with pytest.raises(Failed, match="wrong row counts: events has 999, not 1,000"):
        drain(rig, topic, "sink-only")


def test_the_peer_must_have_rows_for_what_it_logs(rig):
    topic = Topic(rig, 1)
    topic.load(read(None, 10, None))
    first = topic.run_ids[0][0]
    with rig.fresh_database() as database:
        database.execute(
            f"CREATE TABLE run AS SELECT '{first}'::uuid AS id; CREATE TABLE operation (id uuid)"
        )
        peer.check_rows(database, topic, 1)
        with pytest.raises(Failed, match="logged 10 events, but has rows for"):
            peer.check_rows(database, topic, 10)


def test_a_deadlock_is_counted(rig):
    async def deadlock(url):
        connections = [await asyncpg.connect(url) for _ in range(2)]

        async def lock(connection, key):
            try:
                await connection.execute("SELECT pg_advisory_lock($1)", key)
            except asyncpg.DeadlockDetectedError:
                await connection.close()

        for keys in ((1, 2), (2, 1)):
            await asyncio.gather(*map(lock, connections, keys))
        await asyncio.gather(*(connection.close() for connection in connections))

    with start_product(rig, Topic(rig, 2), workers=2) as product:
        asyncio.run(deadlock(product.database.url))
    assert product.deadlocks == 1


def test_growth_times_whole_steps(rig, capsys):
    growth(rig, read(None, 6500, None), step=2000, steady=list(over_days(300, 1)))

    rows = tables(capsys.readouterr().out)
    assert [first for first in rows if first[0].isdigit()] == ["0", "2,000", "4,000"]
    assert "Rate after 4,000 events at least 0.9 of the first" in rows
    assert "The same at 300 events/s at the end: under 1 s" in rows


def test_retention_prunes_each_day_and_leaves_the_recent_events(rig, capsys):
    retention(rig, count=1500)

    rows = tables(capsys.readouterr().out)
    assert all(number(rows[f"Beside {rate} events/s"][3]) > 100 for rate in (0, 500))


def test_archive_moves_each_day_and_finds_every_event_there_once(rig, capsys):
    archive(rig, count=600)

    rows = tables(capsys.readouterr().out)
    assert rows["Larger"][0] == "1,800" and number(rows["events"][0]) > 50


def test_a_worker_that_waits_for_a_lock_is_seen(rig):
    topic = Topic(rig, 1)
    with start_product(rig, topic) as product, watching_locks(product.database.url) as waits:
        wait(lambda: waits.waiting, "a first look", 30)
        assert not any(waits.waiting)
        product.database.execute("BEGIN; LOCK store.jobs")
        topic.mark()
        wait(lambda: waits.longest > 0.1, "the worker to be seen waiting", 30)
        product.database.execute("COMMIT")
        product.wait_for(topic.markers, 0)
    assert 0 < waits.share(1) < 1


def test_each_failure_is_timed_to_its_incidents_row_and_record(rig, capsys):
    delay(rig, rate=20, seconds=1)

    found = tables(capsys.readouterr().out)
    for name in ("row", "record"):
        p50, p99, most = map(number, found[name])
        assert 0 < p50 <= p99 <= most


def test_latency_times_the_first_event_of_every_run(rig, capsys):
    events = list(read(None, 400, None))

    latency(rig, events, rounds=1, partitions=2, rate=200, seconds=2)

    _, sent, timed, p50, p99, most = map(number, tables(capsys.readouterr().out)["1"])
    assert (sent, timed) == (400, len({event.run_id for event in events}))
    assert 0 < p50 <= p99 <= most
