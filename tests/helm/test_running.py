"""The rendered arguments, variables, files and probes, with real processes against real servers."""

import re
import urllib.request
from contextlib import ExitStack, closing, suppress

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from ingester.archive.catalog import Archive
from ingester.http.tokens import add_token
from ingester.local.server import free_port
from ingester.settings import Settings
from tests.helm.chart import dashboard_of, render, rules_of
from tests.helm.kubelet import Kubelet, values_for
from tests.helm.prometheus import Prometheus
from tests.notifying.targets import Webhook
from tests.support.events import encode, run_event
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def secrets(rig):
    return {"postgres": {"url": rig.database_url}}


@pytest.fixture
def kubelet(secrets, tmp_path):
    with closing(Kubelet(tmp_path, secrets)) as kubelet:
        yield kubelet


def post(pod, token, event):
    url = f"http://127.0.0.1:{pod.ports['http']}/api/v1/lineage"
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    urllib.request.urlopen(urllib.request.Request(url, encode(event), headers), timeout=30).close()


def test_the_hook_migrates_a_worker_ingests_and_drains_and_the_job_prunes(rig, kubelet):
    pods = render(values=values_for(rig, prune={"enabled": True})).pods
    assert "run `ingester migrate`" in kubelet.run(pods["worker"]).stderr
    assert kubelet.run(pods["migration"]).returncode == 0

    worker = kubelet.start(pods["worker"]).wait_until_ready()
    rig.produce(run_event(run=1, time="2001-01-01T00:00:00Z"), run_event(run=2, time="2101-01-01T00:00:00Z"))
    wait_until(lambda: rig.count("runs") == 2, "the rows")
    assert worker.terminate() == 0
    assert rig.lag() == 0

    pruned = kubelet.run(pods["prune"])
    assert pruned.returncode == 0, pruned.stderr
    assert [row["ended_at"].year for row in rig.query("SELECT ended_at FROM lineage.runs")] == [2101]


def test_with_an_archive_the_job_copies_before_it_prunes(rig, kubelet, tmp_path):
    place = str(tmp_path / "archive")
    rig.produce(run_event(time="2001-01-01T00:00:00Z"))
    rig.ingest()
    values = values_for(rig, prune={"enabled": True, "settings": {"archive": place}})

    done = kubelet.run(render(values=values).pods["prune"])

    assert (done.returncode, rig.count("runs")) == (0, 0), done.stderr
    assert Archive(Settings(archive=place))["events"].iceberg.scan().count() == 1


def test_a_paused_workers_pod_can_rewind_the_group(rig, kubelet):
    rig.produce(run_event())
    rig.ingest()
    pod = render(values=values_for(rig, worker={"paused": True})).pods["worker"]
    (container,) = pod["spec"]["containers"]
    assert container["command"] == ["sleep", "infinity"]
    assert not [name for name in container if name == "args" or name.endswith("Probe")]
    done = kubelet.run(pod, "rewind", "--to", "earliest")
    assert (done.returncode, rig.lag()) == (0, 1), done.stderr


@pytest.mark.parametrize("ending", ["commit_transaction", "abort_transaction"])
def test_lag_as_keda_counts_it_returns_to_zero_after_a_transaction(rig, stack, ending):
    topic = rig.topic("events")
    rig.produce(run_event(run=1), partition=0)
    producer = Producer({"bootstrap.servers": rig.brokers, "transactional.id": rig.prefix})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(topic, encode(run_event(run=2)), partition=0)
    producer.flush(60)
    getattr(producer, ending)(60)
    looking = {
        "bootstrap.servers": rig.brokers,
        "group.id": rig.prefix,
        "isolation.level": "read_uncommitted",
    }
    keda, partition = stack.enter_context(closing(Consumer(looking))), TopicPartition(topic, 0)
    wait_until(lambda: keda.get_watermark_offsets(partition, 30) == (0, 3), "two events and the marker")
    rig.ingest()
    assert keda.committed([partition], 30)[0].offset == 3


def test_a_misspelt_setting_fails_the_hook_before_any_worker_is_replaced(rig, kubelet):
    done = kubelet.run(render(values=values_for(rig, settings={"batch_event": 5})).pods["migration"])
    assert done.returncode == 1
    assert "did you mean INGESTER_BATCH_EVENTS" in done.stderr


def test_while_kafka_is_away_pods_are_alive_and_not_ready(rig, kubelet):
    values = values_for(
        rig,
        kafka={"brokers": f"127.0.0.1:{free_port()}"},
        migration={"enabled": False},
        gateway={"enabled": True, "allowAnonymous": True},
    )
    for pod in [kubelet.start(each) for each in render(values=values).pods.values()]:
        wait_until(lambda pod=pod: pod.metric("ingester_retries_total", dependency="kafka"), "a retry")
        assert pod.metric("ingester_dependency_up", dependency="kafka") == 0
        assert [pod.passes(each) for each in ("startup", "liveness", "readiness")] == [True, True, False]
        assert pod.terminate() == 0


def test_every_query_has_data_in_a_prometheus_that_scrapes_the_pods(rig, kubelet, secrets, stack, tmp_path):
    token = add_token(tmp_path / "tokens.toml", "bakery", ["*"], ["*"])
    secrets["tokens"] = {"tokens.toml": (tmp_path / "tokens.toml").read_text(), "token": token}
    backend = rig.start("gateway", prefix=f"{rig.prefix}.far", gateway_tokens_file=tmp_path / "tokens.toml")
    target = {"url": backend.url, "token": {"secret": "tokens", "key": "token"}}
    secrets["chat"] = {"urls": stack.enter_context(closing(Webhook())).url}
    values = values_for(
        rig,
        notifications={"apprise": {"secret": "chat"}},
        gateway={"enabled": True, "tokens": {"secret": "tokens"}},
        serve={"enabled": True, "allowAnonymous": True},
        forwarder={"enabled": True, "targets": {"far": target}},
        monitoring={each: {"enabled": True} for each in ("serviceMonitor", "alerts", "dashboard")},
    )
    release = render(values=values)
    assert kubelet.run(release.pods["migration"]).returncode == 0
    pods = {each: kubelet.start(release.pods[each]) for each in ("worker", "gateway", "serve", "forwarder")}
    prometheus = stack.enter_context(closing(Prometheus(tmp_path, release, pods)))
    for pod in pods.values():
        pod.wait_until_ready()

    panels = dashboard_of(release)["panels"]
    shown = [each for panel in panels for each in panel.get("targets", ())]
    queries = {each["expr"].replace("$__rate_interval", "1m") for each in shown}
    # A healthy system leaves an alert's whole query empty, so ask for each series that it reads.
    for rule in rules_of(release):
        queries |= set(re.findall(r"\w+\{[^}]*\}", rule["expr"].replace("internal_error", "not_json")))
    runs = iter(range(1, 100_000))

    def all_have_data():
        post(pods["gateway"], token, run_event(run=next(runs)))
        rig.produce(b"not JSON", run_event("complete", next(runs)))
        queries.difference_update([each for each in queries if prometheus.has_data(each)])
        return not queries and "IngesterDeadLetters" in alerts()

    def alerts():
        return {each["labels"]["alertname"] for each in prometheus.ask("alerts")["alerts"]}

    with suppress(AssertionError):  # so as to say which
        wait_until(all_have_data, "data", interval=0.5)
    assert not queries
    wait_until(lambda: alerts() == {"IngesterDeadLetters"}, "the one true alert")
    assert {rule["health"] for group in prometheus.ask("rules")["groups"] for rule in group["rules"]} == {
        "ok"
    }
    for each in shown:
        (first, *_) = prometheus.ask("query", query=each["expr"].replace("$__rate_interval", "1m"))["result"]
        assert set(re.findall(r"{{(\w+)}}", each["legendFormat"])) <= first["metric"].keys(), each

    wait_until(lambda: rig.records("far.events"), "a forwarded event")
    assert [pod.terminate() for pod in pods.values()] == [0, 0, 0, 0]
    wait_until(lambda: "IngesterDown" in alerts(), "the alert")
