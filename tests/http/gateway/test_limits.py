"""Slow, many and large requests."""

import gzip
import select
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from tests.http.gateway.support import SINGLE, Gateway, answer_of, unique_event
from tests.support.events import encode, facet, run_event
from tests.support.waiting import wait_until


def wait_for(gateway, gauge, value):
    wait_until(lambda: gateway.process.metric(f"ingester_gateway_{gauge}") == value, f"{gauge} to be {value}")


def is_closed(connection):
    return bool(select.select([connection], [], [], 0)[0])


def children(gateway):
    """The checking processes, without multiprocessing's own tracker."""
    every = psutil.Process(gateway.process.popen.pid).children()
    return [each for each in every if "spawn_main" in " ".join(each.cmdline())]


def test_too_many_requests_get_a_503(gateway):
    with ExitStack() as stack:
        for _ in range(8):
            stack.enter_context(gateway.begin(100))
        wait_for(gateway, "in_flight_requests", 8)
        answer = gateway.post(run_event())
        assert (answer.status, answer.headers["Retry-After"]) == (503, "1")
    wait_for(gateway, "in_flight_requests", 0)
    assert gateway.post(run_event()).status == 200
    assert "Traceback" not in gateway.process.log


def test_a_full_buffer_turns_away_only_large_bodies(gateway):
    large = unique_event(200_000)
    with gateway.begin(400_000, b" " * 399_999):
        wait_for(gateway, "buffered_bytes", 399_999 - 64 * 1024)
        assert gateway.post(large).status == 503
        assert gateway.post(gzip.compress(large), headers={"Content-Encoding": "gzip"}).status == 503
        assert gateway.post(run_event()).status == 200
    wait_for(gateway, "buffered_bytes", 0)
    assert gateway.post(large).status == 200


def test_the_oldest_idle_connections_make_room(gateway):
    body = unique_event()
    with ExitStack() as stack:
        working = stack.enter_context(gateway.begin(len(body)))
        wait_for(gateway, "in_flight_requests", 1)
        idle = [stack.enter_context(gateway.connect()) for _ in range(80)]
        wait_until(lambda: all(map(is_closed, idle[:17])), "the oldest connections to be closed")
        assert not is_closed(idle[-1])
        working.sendall(body)
        assert answer_of(working).status == 200


@pytest.mark.slow
def test_slow_headers_and_slow_bodies_are_cut_off(topics):
    def drip(connection):
        try:
            return is_closed(connection) or connection.sendall(b"x")
        except ConnectionError:
            return True

    gateway = Gateway(topics, gateway_idle_timeout=1, gateway_body_timeout=1)
    with gateway.connect() as silent, gateway.connect() as headers, gateway.begin(100_000) as body:
        headers.sendall(f"POST {SINGLE} HTTP/1.1\r\nX-Slow: ".encode())
        wait_until(lambda: drip(headers), "slow headers to be cut off", timeout=15)
        wait_until(lambda: is_closed(silent), "a silent connection to be closed", timeout=15)
        assert answer_of(body).status == 408
    with gateway.begin(100_000) as body:
        wait_until(lambda: drip(body), "a dripping body to be cut off", timeout=15)
        assert answer_of(body).status == 408
    assert gateway.post(run_event()).status == 200
    assert gateway.post(run_event(), headers={"Origin": "https://example.com"}).status == 403


@pytest.mark.slow
def test_a_large_body_holds_up_no_other_and_its_process_is_replaced(topics):
    gateway = Gateway(topics, gateway_timeout=8)
    large = encode(run_event(run_facets={"plan": facet(costs=[0.25] * 300_000)}))
    with ThreadPoolExecutor(1) as thread:
        pending = thread.submit(gateway.post, large)
        (child,) = wait_until(lambda: children(gateway), "a child", interval=0.005)
        child.suspend()  # so the check takes for ever
        try:
            assert [gateway.post(unique_event(padding)).status for padding in (0, 500_000)] == [200, 200]
            assert gateway.post(large).body["error"] == "busy"
            assert not pending.done()
        finally:
            child.kill()
        assert pending.result().status == 503
    assert gateway.post(large).status == 200
    assert large in gateway.published()

    orphans = psutil.Process(gateway.process.popen.pid).children()
    gateway.process.kill()
    wait_until(lambda: not any(map(is_alive, orphans)), "the children to end with their parent")


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
