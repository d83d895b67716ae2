"""/healthz fails when a restart would help, and /readyz when anything is missing."""

import asyncio
import json
import os
import signal
import tempfile
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import aiohttp
import pytest

from ingester.kafka.assignments import Assignments
from ingester.local.kafka import Kafka
from ingester.local.postgres import Postgres
from ingester.local.server import free_port
from ingester.worker.worker import Worker
from tests.support.events import run_event
from tests.support.rig import Rig
from tests.support.servers import NOT_DURABLE
from tests.support.waiting import eventually, wait_until


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
async def test_a_stuck_or_dead_source_thread_fails_healthz(rig, monkeypatch):
    running, doomed, store = threading.Event(), threading.Event(), Assignments.store_offsets

    def store_or_misbehave(*arguments):
        running.wait()
        if doomed.is_set():
            doomed.clear()
            raise SystemExit  # ends the thread, and tells no one
        store(*arguments)

    async def says(status, words=""):
        try:
            async with aiohttp.request("GET", f"http://{listen}/healthz") as response:
                return response.status == status and words in await response.text()
        except aiohttp.ClientConnectionError:
            return False

    monkeypatch.setattr(Assignments, "store_offsets", store_or_misbehave)
    listen, stop = f"127.0.0.1:{free_port()}", asyncio.Event()
    work = asyncio.create_task(Worker(rig.settings(listen=listen, stuck_timeout=0.3, streams=())).run(stop))
    try:
        await eventually(lambda: says(503, "has been stuck"), "the stuck thread to be noticed")
        running.set()
        await eventually(lambda: says(200), "health to come back")
        doomed.set()
        await eventually(lambda: says(503, "has ended"), "the dead thread to be noticed")
    finally:
        running.set()
        stop.set()
        await work


@pytest.mark.slow
def test_an_idle_worker_notices_each_outage_and_its_end(prefix, tmp_path):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ingester-")))
        postgres = stack.enter_context(Postgres(folder / "postgres", settings=NOT_DURABLE))
        kafka = Kafka(folder / "kafka").start()
        stack.callback(kafka.kill)
        rig = stack.enter_context(closing(Rig(kafka.brokers, postgres.url, prefix, tmp_path)))
        worker = rig.start(check_interval=0.2, stuck_timeout=10, kafka_session_timeout_ms=10_000)

        def missing():
            assert worker.get("/healthz")[0] == 200
            status, body = worker.get("/readyz")
            names = {each.partition(":")[0] for each in json.loads(body)["problems"]}
            assert status == (503 if names else 200)
            return names

        def has_lag():
            return "ingester_lag_messages{" in worker.get("/metrics")[1]

        def freeze_until_fenced():
            """It then wakes knowing of no broker, and is asked by a worker that has no partition."""
            os.kill(kafka.pid, signal.SIGSTOP)
            wait_until(lambda: "partitions revoked" in worker.log, "the session to end")

        stack.callback(lambda: print(worker.log))  # pytest shows it after a failure
        wait_until(lambda: not missing() and has_lag(), "the start")
        for name, away, back in [
            ("postgres", postgres.kill, postgres.start),
            ("kafka", freeze_until_fenced, lambda: os.kill(kafka.pid, signal.SIGCONT)),
            ("kafka", kafka.kill, kafka.start),
        ]:
            away()
            wait_until(lambda name=name: missing() == {name}, f"{name} to be missed")
            assert worker.metric("ingester_dependency_up", dependency=name) == 0
            assert worker.metric("ingester_dependency_up") == 1  # the other
            wait_until(lambda name=name: has_lag() == (name != "kafka"), "stale lag to go")
            back()
            wait_until(lambda: not missing() and has_lag(), f"{name} to be back")
            # A connection that has lain idle since Postgres was killed fails once, whenever it is next used.
            wait_until(lambda: worker.metric("ingester_dependency_up") == 2, "both to be up")

        rig.produce(run_event())
        wait_until(lambda: rig.count("events") == 1, "the worker to work")
