"""Whatever is killed under load, every event that got a 200 is in the topic."""

import http.client
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import pytest

from ingester.local.kafka import Kafka
from tests.http.gateway.support import BATCH, SINGLE, Answer, Gateway, topics_only, unique_event
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

CLIENT_TIMEOUT = 5


class Attempt(NamedTuple):
    events: list[bytes]
    answer: Answer | None
    began: float
    ended: float


class Load:
    def __init__(self, gateway):
        self.gateway = gateway
        self.attempts = []
        self.over = threading.Event()

    def send(self, batch):
        while not self.over.is_set():
            events, began = [unique_event() for _ in range(batch or 1)], time.monotonic()
            body, route = (b"[%b]" % b",".join(events), BATCH) if batch else (events[0], SINGLE)
            try:
                answer = self.gateway.post(body, route)
            except (OSError, http.client.HTTPException):
                answer = None
                self.over.wait(0.05)
            self.attempts.append(Attempt(events, answer, began, time.monotonic()))

    def answered(self, status):
        return [each for each in self.attempts if each.answer and each.answer.status == status]

    def wait_for(self, count, status):
        goal = len(self.answered(status)) + count
        wait_until(lambda: len(self.answered(status)) >= goal, f"{count} more answers of {status}", 120)

    def check_none_lost(self):
        acknowledged = {event for each in self.answered(200) for event in each.events}
        lost = acknowledged - set(self.gateway.published())
        print(f"{len(acknowledged)} acknowledged, {len(lost)} lost")
        assert acknowledged and not lost


@contextmanager
def load_on(gateway):
    load = Load(gateway)
    with ThreadPoolExecutor(8) as threads:
        senders = [threads.submit(load.send, batch) for batch in (0, 0, 0, 0, 0, 0, 5, 20)]
        try:
            yield load
        finally:
            load.over.set()
        for each in senders:
            each.result()


def test_killing_the_gateway(topics):
    with load_on(Gateway(topics)) as load:
        for _ in range(3):
            load.wait_for(200, 200)
            load.gateway.process.kill()
            load.gateway = Gateway(topics)
        load.wait_for(200, 200)
        assert load.gateway.process.stop() == 0
    assert any(each.answer is None for each in load.attempts)
    load.check_none_lost()


def test_sigterm_answers_the_request_in_hand(topics):
    gateway = Gateway(topics, kafka_linger_ms=1500)
    event = unique_event()
    with ThreadPoolExecutor(1) as thread:
        pending = thread.submit(gateway.post, event)
        wait_until(lambda: gateway.process.metric("ingester_gateway_in_flight_requests"), "the request")
        assert gateway.process.stop() == 0
        assert pending.result().status == 200
    assert gateway.published() == [event]


def test_killing_the_broker(tmp_path):
    with Kafka(tmp_path / "kafka") as kafka, topics_only(kafka.brokers, tmp_path) as rig:
        gateway = Gateway(rig, check_interval=0.5)
        with load_on(gateway) as load:
            load.wait_for(300, 200)
            kafka.kill()
            killed = time.monotonic()
            load.wait_for(16, 503)
            wait_until(lambda: gateway.process.get("/readyz")[0] == 503, "readiness to fail")
            assert gateway.process.get("/healthz")[0] == 200
            restarted = time.monotonic()
            kafka.start()
            load.wait_for(300, 200)
        wait_until(lambda: gateway.process.get("/readyz")[0] == 200, "readiness to return")
        load.check_none_lost()

    meanwhile = [each for each in load.attempts if killed < each.began and each.ended < restarted]
    assert {(each.answer.status, each.answer.headers["Retry-After"]) for each in meanwhile} == {(503, "1")}
    slowest = max(each.ended - each.began for each in meanwhile)
    print(f"the slowest 503 took {slowest:.2f} s")
    assert slowest < CLIENT_TIMEOUT
    batch = next(each for each in meanwhile if len(each.events) == 5)
    assert batch.answer.body["summary"]["retriable"] == 5
