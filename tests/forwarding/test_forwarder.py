"""What each kind of answer leads to."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager

import pytest

from ingester.facets import parser_for
from ingester.forwarding.client import Verdict
from ingester.forwarding.forwarder import Forwarder
from ingester.forwarding.scout import KeyedEvent, Scout
from ingester.observability import metrics
from ingester.observability.errors import UserError
from ingester.settings.loading import load_settings
from ingester.settings.parsing import ParsingSettings
from ingester.settings.targets import Target
from tests.forwarding.backend import Backend
from tests.support.events import encode, run_event
from tests.support.waiting import eventually


def keyed(job, key="key"):
    (event,) = parser_for(ParsingSettings()).parse(encode(run_event(job=job)))
    return KeyedEvent(key, event)


def in_turn(*answers):
    left = list(answers)
    return lambda event: left.pop(0) if left else 201


def jobs(events):
    return [event["job"]["name"] for event in events]


@asynccontextmanager
async def forwarder_to(backend, **target):
    forwarder = Forwarder("catalog", Target(**{"url": backend.url} | target))
    try:
        yield forwarder
    finally:
        await forwarder.close()


def scout_of(*events):
    async def waiting():
        for each in events:
            yield each

    return Scout(waiting)


async def deliver(forwarder, job, *behind, is_ours=lambda: True):
    return await forwarder.deliver(keyed(job), is_ours, scout_of(keyed(job), *behind))


def refusing(status, prefix="poison"):
    """Like any backend, it answers 422 to what is no event."""
    return lambda event: 422 if not event else status if event["job"]["name"].startswith(prefix) else 201


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr("ingester.observability.outage._LONGEST_DELAY", 0.01)
    for name in ("forwarder._BETWEEN_FAULTS", "forwarder._SCOUT_AFTER", "scout._REST"):
        monkeypatch.setattr(f"ingester.forwarding.{name}", 0)


def held():
    return metrics.FORWARD_HELD.labels("catalog")._value.get()


@pytest.mark.parametrize("failure", [None, 408, 429, 500, 502, 503])
async def test_an_outage_is_retried(failure):
    with Backend(in_turn(failure)) as backend:
        async with forwarder_to(backend) as forwarder:
            assert (await deliver(forwarder, "bake")).verdict is Verdict.DELIVERED
    assert [(each.status, each.path) for each in backend.requests] == [
        (failure, "/api/v1/lineage"),
        (201, "/api/v1/lineage"),
    ]


async def test_a_silent_target_is_retried():
    retried = threading.Event()

    def answer(event):
        backend.answer = lambda event: retried.set() or 201
        retried.wait(60)

    with Backend(answer) as backend:
        async with forwarder_to(backend, timeout=0.2) as forwarder:
            assert (await deliver(forwarder, "bake")).verdict is Verdict.DELIVERED


async def test_retry_after_is_honoured():
    with Backend(in_turn((429, {"Retry-After": "1"}, b""))) as backend:
        async with forwarder_to(backend) as forwarder:
            await deliver(forwarder, "bake")
    first, second = backend.requests
    assert second.at - first.at >= 1


@pytest.mark.parametrize("status", [307, 401, 403, 404, 405, 407, 410, 415, 421, 423, 424, 426, 451])
async def test_a_fault_in_the_configuration_holds_until_it_is_fixed(status):
    with Backend() as elsewhere, Backend(lambda event: (status, {"Location": elsewhere.url}, b"")) as backend:
        async with forwarder_to(backend) as forwarder:
            delivery = asyncio.create_task(deliver(forwarder, "bake"))
            await eventually(lambda: len(backend.requests) >= 2, "a retry", interval=0.01)
            assert (held(), delivery.done()) == (1, False)
            backend.answer = lambda event: 201
            assert ((await delivery).verdict, held()) == (Verdict.DELIVERED, 0)
    assert elsewhere.requests == []


async def test_only_the_configured_credentials_are_sent(tmp_path):
    token = tmp_path / "token"
    token.write_text("first\n")
    with Backend(lambda event: (400, {"Set-Cookie": "a=b"}, b"no \x1b[2J first")) as backend:
        async with forwarder_to(backend, token_file=token) as forwarder:
            assert (await deliver(forwarder, "bake")).body == r"'no \x1b[2J [masked]'"
            token.write_text("second")
            await deliver(forwarder, "bake")
        for url in (backend.url.replace("//", "//me:p%40ss@") + "/own/path", backend.url):
            async with forwarder_to(backend, url=url) as forwarder:
                await deliver(forwarder, "bake")

    requests = backend.requests[::3]  # a refusal is tried twice more
    sent = [each.headers["Authorization"] for each in requests]
    assert sent == ["Bearer first", "Bearer second", "Basic bWU6cEBzcw==", None]
    assert requests[2].path == "/own/path"
    assert not any("Cookie" in each.headers for each in backend.requests)


EITHER = [None, 302, 400, 401, 403, 404, 406, 409, 413, 422, 451, 500, 502, 504]


@pytest.mark.parametrize("status", EITHER)
@pytest.mark.parametrize("witness", ["delivered", "waiting"])
async def test_a_refusal_of_one_event_settles_it(hasty, witness, status):
    with Backend(refusing(status)) as backend:
        async with forwarder_to(backend) as forwarder:
            if witness == "delivered":
                await deliver(forwarder, "bake")
            answer = await deliver(forwarder, "poison", *[keyed("bake")] * (witness == "waiting"))
    assert (answer.status, held(), set(jobs(backend.accepted))) == (status, 0, {"bake"})


@pytest.mark.parametrize("status", EITHER)
@pytest.mark.parametrize("has_worked", [False, True])
async def test_a_refusal_of_every_event_blames_none(hasty, has_worked, status):
    with Backend() as backend:
        async with forwarder_to(backend) as forwarder:
            if has_worked:
                await deliver(forwarder, "mix")
            backend.answer = lambda event: status
            behind = [keyed(f"slice {number}") for number in range(0 if has_worked else 11)]
            delivery = asyncio.create_task(deliver(forwarder, "bake", *behind))
            await eventually(lambda: len(backend.requests) > 60 or delivery.done(), "retries", interval=0.01)
            assert status is None or status >= 500 or held() == 1
            backend.answer = lambda event: 201
            assert (await delivery).verdict is Verdict.DELIVERED
    assert jobs(backend.accepted[-1:]) == ["bake"]  # an empty probe may have been taken before it


@pytest.mark.parametrize("status", [408, 429, 503])
async def test_an_event_that_is_put_off_is_never_blamed(hasty, status):
    with Backend(refusing(status)) as backend:
        async with forwarder_to(backend) as forwarder:
            await deliver(forwarder, "bake")
            assert await deliver(forwarder, "poison", is_ours=lambda: len(backend.requests) < 30) is None


async def test_an_event_alone_is_blamed_for_a_403_only_if_the_body_matters(hasty):
    with Backend(lambda event: 403) as backend:
        async with forwarder_to(backend) as forwarder:
            assert await deliver(forwarder, "poison", is_ours=lambda: len(backend.requests) < 30) is None
            backend.answer = refusing(403)
            assert (await deliver(forwarder, "poison")).status == 403


@pytest.mark.parametrize("answer", [lambda event: 400, refusing(403)])
async def test_few_events_are_blamed_by_a_target_that_has_taken_none(hasty, answer):
    with Backend(answer) as backend:
        async with forwarder_to(backend) as forwarder:
            for number in range(10):
                assert await deliver(forwarder, f"poison {number}")
            enough = len(backend.requests) + 30
            assert await deliver(forwarder, "poison", is_ours=lambda: len(backend.requests) < enough) is None
            assert held() == 1


async def test_any_number_of_events_that_the_target_already_has_are_settled(hasty):
    with Backend(refusing(409)) as backend:
        async with forwarder_to(backend) as forwarder:
            assert {(await deliver(forwarder, f"poison {n}")).status for n in range(15)} == {409}


async def test_a_target_that_refuses_repeats_is_healthy(hasty):
    with Backend() as backend:
        async with forwarder_to(backend) as forwarder:
            await deliver(forwarder, "bake")
            backend.answer = lambda event: 500 if event["job"]["name"] == "poison" else 409
            answer = await deliver(forwarder, "poison", is_ours=lambda: len(backend.requests) < 20)
    assert answer and answer.verdict is Verdict.FAULT


@pytest.mark.parametrize("status", [400, 403, 502])
async def test_two_servers_that_take_turns_cost_no_event_if_one_is_broken(hasty, status):
    with Backend(in_turn(*[201, status] * 30)) as backend:
        async with forwarder_to(backend) as forwarder:
            await deliver(forwarder, "mix")
            assert (await deliver(forwarder, "bake")).verdict is Verdict.DELIVERED


async def test_when_what_worked_is_refused_too_order_is_risked_last(hasty, monkeypatch):
    with Backend() as backend:
        async with forwarder_to(backend) as forwarder:
            await deliver(forwarder, "poison to be")
            backend.answer = refusing(403)
            delivery = asyncio.create_task(deliver(forwarder, "poison", keyed("same key")))
            await eventually(lambda: len(backend.requests) > 30, "retries", interval=0.01)
            assert jobs(backend.accepted) == ["poison to be"]
            monkeypatch.setattr("ingester.forwarding.forwarder._OVERTAKE_AFTER", 0)
            assert (await delivery).status == 403

            monkeypatch.setattr("ingester.forwarding.forwarder._OVERTAKE_AFTER", 300)
            backend.answer = refusing(403, ("poison", "same"))
            assert (await deliver(forwarder, "poison", keyed("bake", "other key"))).status == 403


async def test_an_event_whose_partition_was_revoked_is_let_go():
    with Backend(lambda event: 503) as backend:
        async with forwarder_to(backend) as forwarder:
            assert await deliver(forwarder, "bake", is_ours=lambda: not backend.requests) is None


@pytest.mark.parametrize(
    "target", ["me:s3cret@host", "http://me:s3cret@host:port", {"url": "http://host", "tokn": "s3cret"}]
)
def test_a_wrong_target_is_named_and_its_secret_is_not(target):
    with pytest.raises(UserError, match=r"INGESTER_TARGETS \(--targets\) catalog (url|tokn): ") as caught:
        load_settings({}, {"INGESTER_TARGETS": json.dumps({"catalog": target})}, "forward")
    assert "s3cret" not in str(caught.value)
