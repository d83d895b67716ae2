"""The rights that docs/how-to/security.md lists are enough, and a worker needs each of its own."""

import json
import re
from pathlib import Path

import pytest

from ingester.observability.errors import UserError
from ingester.settings.kafka import STREAMS
from tests.security.broker import as_variables
from tests.support.events import dataset, dataset_event, run_event
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[2] / "docs" / "how-to/security.md").read_text()
ROWS = re.findall(r"^\| (`.+`) \| (topic|group) \| `(.+)` \| (\w+) \|$", PAGE, re.MULTILINE)
EVENTS = [
    run_event(inputs=[dataset("flour")], outputs=[dataset("bread")]),
    dataset_event(dataset("salt")),
    b"?",
]


def rights(command, prefix):
    return [
        (kind, name.replace("<p>", prefix), how) for who, kind, name, how in ROWS if f"`{command}`" in who
    ]


@pytest.fixture
def rig(secure_rig):
    secure_rig.admin.ensure_topics(map(secure_rig.topic, ("events", "dead-letters", *STREAMS)))
    return secure_rig


@pytest.fixture
def limited(broker):
    return as_variables(broker.sasl(user="limited"))


def test_a_worker(rig, broker, limited):
    broker.grant(rights("run", rig.prefix))
    rig.produce(*EVENTS, partition=0)
    worker = rig.start(check_interval=0.2, **limited)

    wait_until(lambda: rig.lag() == 0, "the worker to commit")
    assert all(list(rig.messages(suffix)) for suffix in ("dead-letters", *STREAMS))
    wait_until(lambda: "ingester_lag_messages{" in worker.get("/metrics")[1], "the lag")
    assert worker.get("/readyz")[0] == 200


@pytest.mark.parametrize("withheld", range(len(rights("run", ""))))
def test_a_worker_names_the_right_that_it_lacks(rig, broker, withheld):
    granted = rights("run", rig.prefix)
    kind, name, _ = granted.pop(withheld)
    broker.grant(granted)

    with pytest.raises(UserError, match=rf"{kind} {re.escape(name.rstrip('*'))}.*(?i:authorization failed)"):
        rig.ingest(**broker.sasl(user="limited"))


def test_a_worker_that_may_see_the_topic_but_not_read_it_is_not_ready(rig, broker, limited):
    read, *others = rights("run", rig.prefix)
    broker.grant([(*read[:2], "Describe"), *others])
    rig.produce(*EVENTS)
    worker = rig.start(check_interval=0.1, **limited)
    wait_until(lambda: "authorization failed" in worker.get("/readyz")[1], "the refusal")

    rig.produce(*EVENTS)  # Kafka answering the monitor must not pass for the end of it
    wait_until(lambda: worker.metric("ingester_lag_messages") == 6, "the monitor's next look")
    assert (worker.get("/readyz")[0], worker.get("/healthz")[0]) == (503, 200)

    broker.grant([read])
    wait_until(lambda: worker.get("/readyz")[0] == 200 and rig.count("events") == 2, "the worker to recover")


def test_send(rig, broker, limited):
    broker.grant(rights("send", rig.prefix))
    result = rig.command("send", "-", input=json.dumps(run_event()), **limited)

    assert (result.returncode, rig.lag()) == (0, 1), result.stderr


def test_status_then_rewind(rig, broker, limited):
    rig.produce(*EVENTS)
    rig.ingest()
    broker.grant(rights("status", rig.prefix))
    report = json.loads(rig.command("status", "--json", "--interval=0.1", **limited).stdout)
    assert sum(each["committed"] or 0 for each in report["groups"][0]["partitions"]) == 3

    refused = rig.command("rewind", "--to=earliest", **limited)
    assert (refused.returncode, rig.lag()) == (1, 0)
    assert "authorization failed" in refused.stderr

    broker.grant(rights("rewind", rig.prefix))
    assert (rig.command("rewind", "--to=earliest", **limited).returncode, rig.lag()) == (0, 3)
