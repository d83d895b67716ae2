"""Compares what the faults left with what was sent, and with a clean run on the same topics."""

import asyncio
import json
from collections import Counter
from urllib.parse import urlsplit

import asyncpg

from tests.chaos.faults import ABORTED_JOB
from tests.support.rig import Rig
from tests.support.servers import query
from tests.support.store import fingerprints

_FACET_STREAMS = ("facets.run", "facets.input", "facets.output", "facets.dataset")
_RUN_FIELDS = ("event_count", "state", "job_name", "parent_run_id", "error_message")


class Audit:
    def __init__(self, scene):
        self.problems = {}
        self.figures = {}
        self._scene, self._rig, self._feeder = scene, scene.rig, scene.feeder
        clean = self._run_cleanly()
        self._check_rows(clean)
        self._check_facet_streams(clean)
        self._check_runs_stream()
        self._check_letters()
        self._check_logs()

    def _expect(self, what, found, expected):
        if found == expected:
            return
        if isinstance(found, set):
            self.problems[what] = f"{len(expected - found)} missing, {len(found - expected)} unexpected"
        else:
            self.problems[what] = f"{found}, not {expected}"

    def _run_cleanly(self):
        scene = self._scene
        query(scene.postgres.url, "CREATE DATABASE clean")
        url = urlsplit(scene.postgres.url)._replace(path="clean").geturl()
        clean = Rig(scene.kafka.brokers, url, "clean", scene.folder, partitions=1)
        clean.ingest(topics=scene.topics, batch_events=400)  # each refused event costs its batch a halving
        return clean

    def _check_rows(self, clean):
        ours, theirs = (asyncio.run(_fingerprints(each.database_url)) for each in (self._rig, clean))
        for name, expected in theirs.items():
            self._expect(f"lineage.{name}", ours[name], expected)
        self._expect("distinct events", ours["events"][0], len(self._feeder.distinct))
        aborted = self._rig.query("SELECT FROM lineage.jobs WHERE name = $1", ABORTED_JOB)
        self._expect("aborted jobs", len(aborted), 0)
        self.figures["rows"] = {name: count for name, (count, _) in ours.items()}

    def _check_facet_streams(self, clean):
        ids = set()
        for stream in _FACET_STREAMS:
            ours = Counter()
            for message in self._rig.messages(stream):
                ours[hash((message.key(), message.value()))] += 1
                if stream in ("facets.run", "facets.dataset"):
                    ids.add(json.loads(message.value())["event_id"])
            theirs = {hash((message.key(), message.value())) for message in clean.messages(stream)}
            assert theirs, f"the workload gives {stream} nothing"
            self._expect(stream, set(ours), theirs)
            self.figures[stream] = f"{len(ours)} distinct records in {ours.total()}"
        stored = self._rig.query("SELECT event_id::text FROM lineage.events")
        self._expect("events with a stream record", ids, {row["event_id"] for row in stored})

    def _check_runs_stream(self):
        """Which records a run gets depends on the batches, but its newest must be its row."""
        records = sorted(self._rig.records("runs"), key=lambda record: record["event_count"])
        newest = {record["run_id"]: record for record in records}
        rows = self._rig.query(f"SELECT run_id, {', '.join(_RUN_FIELDS)} FROM lineage.runs")
        self._expect("runs", _run_states(newest.values()), _run_states(rows))

    def _check_letters(self):
        bad = self._feeder.bad
        published = [(_origin(message), message.value()) for message in self._rig.messages("dead-letters")]
        self._expect("dead-letters", set(published), set(bad.items()))
        rows = self._rig.query(
            "SELECT kafka_topic, kafka_partition, kafka_offset, reason FROM lineage.dead_letters"
        )
        self._expect("lineage.dead_letters", {tuple(row.values())[:3] for row in rows}, set(bad))
        self._expect("rows for dead letters", len(rows), len(bad))
        reasons = Counter(row["reason"] for row in rows)
        self._expect("internal errors", reasons["internal_error"], 0)
        self.figures["dead-letters"] = f"{len(set(published))} distinct in {len(published)}: {dict(reasons)}"

    def _check_logs(self):
        scene = self._scene
        self._expect("deadlocks", scene.value("SELECT sum(deadlocks) FROM pg_stat_database"), 0)
        # A crash resets that counter, but not the log.
        self._expect("logged deadlocks", scene.postgres.log.read_bytes().count(b"deadlock detected"), 0)
        lines = [line for worker in scene.fleet.ever for line in worker.log.splitlines()]
        self._expect("workers' errors", [line for line in lines if '"level": "error"' in line][:3], [])


async def _fingerprints(url):
    connection = await asyncpg.connect(url, server_settings={"jit": "off"})
    try:
        await connection.execute("ANALYZE")
        return await fingerprints(connection)
    finally:
        await connection.close()


def _run_states(runs):
    return {tuple(str(run[name]) for name in ("run_id", *_RUN_FIELDS)) for run in runs}


def _origin(message):
    headers = dict(message.headers())
    return (
        headers["ingester.topic"].decode(),
        int(headers["ingester.partition"]),
        int(headers["ingester.offset"]),
    )
