"""The forward topology, from a real topic to HTTP."""

import random
import threading
import time
from collections import defaultdict
from contextlib import closing

import pytest
from confluent_kafka import TopicPartition

from ingester.kafka.admin import Admin
from tests.forwarding.backend import Backend
from tests.support.events import facet, run_event
from tests.support.rig import Rig
from tests.support.servers import fresh_database
from tests.support.waiting import wait_until
from tests.worker.test_going_back import QUICK, delete_topic, events, found_gaps

FORWARD = ("validate", "route", "forward", "publish")


def produce_numbered(rig, keys, each):
    for key in range(keys):
        rig.produce(*(run_event(job=f"job-{key}", number=n) for n in range(each)), key=f"job-{key}")


def numbers_by_job(accepted):
    found = defaultdict(list)
    for event in accepted:
        found[event["job"]["name"]].append(event["number"])
    return found


def test_keys_go_at_once_and_each_in_order(rig):
    # In turns and in one partition, or a first batch that is cut short might have only one key.
    sent = [run_event(job=f"job-{key}", number=n) for n in range(25) for key in range(4)]
    rig.produce(*sent, key=lambda event: event["job"]["name"], partition=0)
    two_at_once = threading.Event()
    senders = set()

    def answer(event):
        senders.add(event["job"]["name"])
        if len(senders) > 1:
            two_at_once.set()
        return 201 if two_at_once.wait(30) else 400

    with Backend(answer) as backend:
        assert rig.ingest(agents=FORWARD, targets={"catalog": backend.url}) == {"forwarded": 100}

    assert list(numbers_by_job(backend.accepted).values()) == [list(range(25))] * 4
    assert rig.count("events") == 0


def test_secrets_are_masked_as_for_the_sink(rig):
    rig.produce(run_event(run_facets={"config": facet(password="s3cret")}))
    with Backend() as backend:
        rig.ingest(agents=FORWARD, targets={"catalog": backend.url})
    assert backend.accepted == [run_event(run_facets={"config": facet(password="***masked***")})]


def test_a_refusal_is_a_letter_whose_replay_reaches_that_target_alone(rig):
    event = run_event()
    rig.produce(event)
    with Backend(lambda event: (422, {}, b'{"errors": ["no"]}')) as picky, Backend() as easy:
        targets = {"picky": picky.url, "easy": easy.url}
        assert rig.ingest(agents=FORWARD, targets=targets) == {"forwarded": 1, "dead_letter": 1}
        assert rig.query("SELECT reason, target, detail FROM lineage.dead_letters") == [
            {
                "reason": "refused_by_target",
                "target": "picky",
                "detail": """$ was refused by target picky: it answered 422 '{"errors": ["no"]}'""",
            }
        ]
        assert dict(next(rig.messages("dead-letters")).headers())["ingester.target"] == b"picky"

        picky.answer = lambda event: 201
        assert rig.command("dlq", "replay", "--target", "picky").returncode == 0
        assert rig.ingest(agents=FORWARD, targets=targets) == {"forwarded": 1, "ignored": 1}

    assert picky.accepted == easy.accepted == [event]


def test_what_expired_before_it_was_forwarded_is_reported(rig, caplog):
    def forward_after_losing(offsets):
        rig.produce(*(run_event(run=number) for number in range(5)), partition=0)
        (deletion,) = rig.admin.client.delete_records(
            [TopicPartition(rig.topic("events"), 0, offsets)]
        ).values()
        deletion.result()
        return rig.ingest(agents=FORWARD, targets={"catalog": backend.url})["forwarded"]

    with Backend() as backend:
        assert (forward_after_losing(2), forward_after_losing(8)) == (3, 2)

    assert f"has no offset in {rig.topic('events')}[0], which begins at 2" in caplog.text
    assert rig.query("SELECT consumer_group, reason, first_offset, offsets FROM lineage.gaps") == [
        {
            "consumer_group": f"{rig.prefix}.forward.catalog",
            "reason": "expired",
            "first_offset": 5,
            "offsets": 3,
        }
    ]


def test_a_backlog_that_is_deleted_with_its_topic_is_reported(rig):
    group = f"{rig.prefix}.forward.catalog"
    rig.produce(*events(0, 3), partition=0)
    with Backend() as backend:
        settings = QUICK | {"targets": f"catalog={backend.url}", "create_topics": False}
        rig.admin.ensure_topics([rig.topic("dead-letters")])
        forwarder = rig.start("run", "--topology", "forward", **settings)
        wait_until(lambda: not rig.lag(group), "the first events")
        backend.answer = lambda event: 503
        rig.produce(*events(3, 8), partition=0)
        wait_until(lambda: len(backend.requests) > 3, "the target to be away")

        delete_topic(rig, "events")  # and the group's offsets with it
        wait_until(lambda: "partitions revoked" in forwarder.log, "the forwarder to lose its partitions")
        backend.answer = lambda event: 201
        rig.admin = Admin(rig.settings())
        rig.produce(*events(8, 10), partition=0)
        wait_until(lambda: backend.accepted[-2:] == events(8, 10), "the new topic's events")

        wait_until(lambda: len(found_gaps(rig)) == 2, "the gaps")
    assert sorted(found_gaps(rig)) == [("topic_recreated", 0, 3, None), ("topic_recreated", 1, 0, None)]


def test_the_topology_needs_a_target(rig):
    result = rig.command("run", "--topology", "forward")
    assert result.stderr.endswith(
        "error: INGESTER_TARGETS (--targets) is not set, and the forward topology needs at least one\n"
    )


def test_a_target_that_is_away_holds_back_no_other(rig):
    produce_numbered(rig, keys=2, each=10)
    with Backend(lambda event: 401) as away, Backend() as well:
        forwarder = rig.start("run", "--topology", "forward", targets=f"away={away.url},well={well.url}")
        wait_until(lambda: not rig.lag(f"{rig.prefix}.forward.well"), "the healthy target to get everything")
        wait_until(lambda: forwarder.metric("ingester_forward_held", target="away") == 1, "the alert")
        assert (len(well.accepted), rig.lag(f"{rig.prefix}.forward.away")) == (20, 20)
        assert "target away" in forwarder.get("/readyz")[1]


@pytest.mark.slow
def test_a_forwarder_that_is_killed_while_its_target_flaps_delivers_everything(rig):
    keys, each = 40, 75
    produce_numbered(rig, keys, each)
    chance = random.Random(6)

    def flap(event):
        is_down = time.monotonic() % 1.5 < 0.3
        return chance.choice([None, 429, 500, 503]) if is_down or chance.random() < 0.01 else 201

    with Backend(flap) as backend:
        settings = {
            "targets": f"catalog={backend.url}",
            "kafka_session_timeout_ms": 6000,
            "kafka_heartbeat_interval_ms": 500,
        }
        for progress in (600, 1500, 2400):
            forwarder = rig.start("run", "--topology", "forward", **settings)
            wait_until(lambda enough=progress: len(backend.accepted) >= enough, "deliveries", timeout=120)
            forwarder.kill()
            assert rig.lag(f"{rig.prefix}.forward.catalog") > 0
        assert rig.command("run", "--topology", "forward", "--until-idle", **settings).returncode == 0

    assert rig.count("dead_letters") == 0
    assert {request.status for request in backend.requests} == {None, 201, 429, 500, 503}
    delivered = numbers_by_job(backend.accepted)
    assert len(delivered) == keys
    for numbers in delivered.values():  # a restart goes back, but nothing ever jumps ahead
        assert (list(dict.fromkeys(numbers)), numbers[-1]) == (list(range(each)), each - 1)


@pytest.mark.slow
def test_the_corpus_reaches_a_second_ingester_through_its_gateway(rig, test_data, postgres, tmp_path_factory):
    rig.produce(
        *(line for path in test_data.glob("corpus/*.jsonl") for line in path.read_bytes().splitlines())
    )
    folder = tmp_path_factory.mktemp("far")
    with fresh_database(postgres) as url, closing(Rig(rig.brokers, url, f"{rig.prefix}-far", folder)) as far:
        gateway = far.start("gateway")
        assert rig.ingest(agents=FORWARD, targets={"far": gateway.url}) == {"forwarded": 435}

        assert far.ingest() == rig.ingest() == {"stored": 429, "duplicate": 6}
        ids = "SELECT event_id, warnings FROM lineage.events ORDER BY 1"
        assert far.query(ids) == rig.query(ids)
