"""Real workers, which are killed at each step of sending."""

import re
import signal

import pytest

from tests.notifying.support import breaks, recovers
from tests.notifying.targets import SECRET
from tests.store.test_access import give, role  # noqa: F401
from tests.support.waiting import wait_until
from tests.worker.test_durability import WAITING, locked

QUICK = {"check_interval": 0.1, "notify_after": 0, "log_level": "debug"}
OPENED, FIXED = "Job failed: make_t", "Fixed: make_t (job failed)"


@pytest.fixture
def store():
    """Asking for it gives `rig` a database that is migrated already."""


def rows(rig, table, where="true"):
    return rig.query(f"SELECT count(*) FROM store.{table} WHERE {where}")[0]["count"]


def test_a_worker_publishes_counts_and_notifies(store, rig, clock, webhook, alertmanager):
    worker = rig.start(**QUICK, notify=webhook.url, alertmanager_url=alertmanager.url)
    rig.produce(*breaks(clock, "t"))
    wait_until(lambda: webhook.titles == [OPENED] and alertmanager.alerts(), "both targets")
    wait_until(lambda: worker.metric("ingester_open_incidents", kind="failed") == 1, "the gauge")
    assert worker.metric("ingester_open_incidents") == 1

    webhook.mode = "deaf"
    rig.produce(recovers(clock, "t"))
    wait_until(lambda: webhook.attempts == 2 and not alertmanager.alerts(), "the closing")
    rig.produce(clock.event("a", "b", 1))
    wait_until(lambda: rig.count("events") == 4, "ingestion, while a target hangs")
    wait_until(lambda: worker.metric("ingester_open_incidents") == 0, "the gauge")
    assert worker.get("/readyz")[0] == 200
    shown = worker.get("/metrics")[1]
    assert worker.stop() == 0
    assert [each["state"] for each in rig.records("incidents")] == ["open", "closed"]
    assert SECRET not in worker.log + shown and webhook.address not in worker.log + shown


def test_until_idle_sends_what_is_due_before_it_exits(store, rig, clock, webhook, role):  # noqa: F811
    give(rig.database_url, role[0], worker=True)
    rig.defaults |= {"database_url": role[1], "migrate": False}
    rig.produce(*breaks(clock, "t"))
    rig.ingest(notify=webhook.url)
    assert (webhook.titles, len(rig.records("incidents"))) == ([], 1)
    rig.ingest(notify=webhook.url, notify_after=0)
    assert webhook.titles == [OPENED]
    assert "Affects: 1 dataset: t" in webhook.received[0]["message"]


@pytest.mark.parametrize(
    ("setting", "value", "error"),
    [
        ("notify", f"nosuch://{SECRET}", "INGESTER_NOTIFY .*cannot use the URL for nosuch"),
        ("notify", f"team:a=slack://{SECRET}", "INGESTER_NOTIFY .*cannot use the URL for team:a/slack"),
        ("notify", SECRET, "INGESTER_NOTIFY .*entry 1 must look like"),
        ("alertmanager_url", f"{SECRET}:9093", "INGESTER_ALERTMANAGER_URL .*must look like"),
    ],
)
def test_a_bad_url_is_an_error_at_the_start(rig, setting, value, error):
    done = rig.command("run", "--until-idle", log_level="debug", **{setting: value})
    assert done.returncode != 0
    assert re.match(f"error: {error}", done.stderr.splitlines()[-1])
    assert SECRET not in done.stdout + done.stderr


@pytest.mark.slow
def test_a_kill_at_any_step_loses_no_message(store, rig, clock, webhook):
    def start(**changes):
        static = {"kafka_group_instance_id": "only"}  # so that each takes the last one's place at once
        return rig.start(**QUICK | static | changes, notify=webhook.url)

    def kill_at_each_step():
        for mode in ("deaf", "mute"):  # the message is on its way; it has arrived
            webhook.mode, before, worker = mode, webhook.attempts, start()
            wait_until(lambda before=before: webhook.attempts > before, f"an attempt at a {mode} target")
            worker.kill()
        webhook.mode = "ok"

    rig.produce(*breaks(clock, "t"))
    worker = start(notify_after=3600)
    wait_until(lambda: rows(rig, "notices"), "the hold")
    worker.kill()
    with locked(rig.database_url, "store.deliveries IN SHARE MODE"):
        worker = start()
        wait_until(lambda: rig.query(WAITING), "the note of the attempt")
        worker.kill()
    assert webhook.titles == []
    kill_at_each_step()
    worker = start()
    wait_until(lambda: rows(rig, "deliveries", "told_at IS NOT NULL"), "the note that it arrived")
    worker.kill()
    assert webhook.titles == [OPENED] * 2

    rig.produce(recovers(clock, "t"))
    kill_at_each_step()
    start()
    wait_until(lambda: not rows(rig, "notices"), "the end")
    assert webhook.titles == [OPENED] * 2 + [FIXED] * 2


@pytest.mark.slow
def test_an_alert_that_may_have_arrived_is_resolved_by_the_next_worker(store, rig, clock, alertmanager):
    settings = QUICK | {"alertmanager_url": alertmanager.url, "kafka_group_instance_id": "only"}
    rig.produce(*breaks(clock, "t"))
    worker = rig.start(**settings)
    wait_until(alertmanager.alerts, "the alert")
    worker.kill()
    rig.query("UPDATE store.deliveries SET told_at = NULL")  # as if the kill came before the answer
    rig.produce(recovers(clock, "t"))
    rig.start(**settings)
    wait_until(lambda: not alertmanager.alerts() and not rows(rig, "notices"), "its end")


@pytest.mark.slow
def test_a_kill_between_publishing_and_forgetting_repeats_the_record(store, rig, clock):
    rig.produce(*breaks(clock, "t"))
    rig.ingest(streams=["runs"])
    with locked(rig.database_url, "store.incident_changes IN SHARE MODE"):
        worker = rig.start(**QUICK, kafka_group_instance_id="only")
        wait_until(lambda: rig.query(WAITING), "the removal")
        worker.kill()
        rig.query("""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                     WHERE datname = current_database() AND wait_event_type = 'Lock'""")
    rig.start(**QUICK, kafka_group_instance_id="only")
    wait_until(lambda: not rows(rig, "incident_changes"), "the next worker")
    first, second = rig.records("incidents")
    assert first == second


@pytest.mark.slow
def test_another_worker_takes_over_from_a_frozen_one_which_then_repeats_nothing(store, rig, clock, webhook):
    settings = QUICK | {"notify": webhook.url}
    frozen = rig.start(**settings, group=f"{rig.prefix}-frozen")
    wait_until(lambda: "now notifies" in frozen.log, "the first sender")
    frozen.popen.send_signal(signal.SIGSTOP)
    rig.start(**settings)
    rig.produce(*breaks(clock, "t"))
    wait_until(lambda: webhook.titles, "the second sender")
    frozen.popen.send_signal(signal.SIGCONT)
    wait_until(lambda: rig.lag(f"{rig.prefix}-frozen") == 0, "the first to be at work again")
    rig.produce(recovers(clock, "t"))
    wait_until(lambda: not rows(rig, "notices"), "the end")
    assert webhook.titles == [OPENED, FIXED]
