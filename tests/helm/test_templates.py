import re
import tomllib

import pytest
import yaml

from ingester.settings import Settings
from tests.helm.chart import CHART, HELM_3, HELM_4, ROOT, VALUES, dashboard_of, helm, render, rules_of
from tests.helm.kubelet import settings_of

AWKWARD = 'a: "b" # c\'\n---\n{{ fail "d" }} $(INGESTER_BROKERS) $$ \\n <no value> \x7f\x85\u2028 é 🍞 '


def secrets_of(pod):
    return set(re.findall(r"'(?:secret|secretKeyRef)': \{[^}]*?'name': '([^']+)'", str(pod)))


@pytest.mark.parametrize("version", [HELM_4, pytest.param(HELM_3, marks=pytest.mark.slow)])
@pytest.mark.parametrize("base", VALUES)
def test_helm_lint_passes_and_the_ingester_takes_every_pods_settings(base, version, tmp_path):
    linted = helm("lint", "--strict", CHART, base=base, version=version)
    assert linted.returncode == 0, linted.stdout
    pods = render(base, version=version).pods
    assert "worker" in pods
    for pod in pods.values():
        assert settings_of(pod, tmp_path).prefix in ("openlineage", "lineage")
        assert pod["spec"]["enableServiceLinks"] is False


def test_the_chart_has_the_packages_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    package = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert chart["version"] == chart["appVersion"] == package["version"]


def test_values_arrive_as_settings(everything, tmp_path):
    worker = settings_of(everything.pods["worker"], tmp_path)
    assert (worker.consumer_group, worker.source_topics) == ("writers", ("spark.events", "airflow.events"))
    assert (worker.max_event_bytes, worker.create_topics, worker.streams) == (2**24, False, ("runs",))
    assert (worker.startup_timeout, worker.migrate) == (0, False)
    assert worker.kafka["session.timeout.ms"] == "1200000"
    assert worker.kafka["security.protocol"] == "SASL_SSL"
    assert worker.database_password_file.read_text() == "secret"
    assert everything.pods["worker"]["spec"]["terminationGracePeriodSeconds"] > worker.drain_timeout + 15

    forwarder = settings_of(everything.pods["forwarder"], tmp_path)
    assert list(forwarder.groups) == ["writers.forward.catalog", "writers.forward.marquez"]
    assert forwarder.targets["catalog"].token_file.read_text() == "secret"
    assert forwarder.max_event_bytes == 2**24
    assert forwarder.drain_timeout == Settings().drain_timeout


def test_a_components_false_or_zero_overrides_the_shared_setting(tmp_path):
    shared, own = {"create_topics": True, "batch_linger": 1}, {"create_topics": False, "batch_linger": 0}
    release = render(
        values={"settings": shared, "worker": {"settings": own}, "migration": {"enabled": False}}
    )
    worker = settings_of(release.pods["worker"], tmp_path)
    assert (worker.create_topics, worker.batch_linger, worker.migrate) == (False, 0, True)


def test_a_pod_is_given_only_the_secrets_that_it_uses(everything):
    kafka, postgres = {"kafka-ca", "kafka-client", "kafka-user"}, {"postgres", "postgres-ca"}
    assert {component: secrets_of(pod) for component, pod in everything.pods.items()} == {
        "worker": kafka | postgres | {"alerts-ca", "chat"},
        "forwarder": kafka | postgres | {"catalog"},
        "gateway": kafka | {"tokens"},
        "serve": {"replica", "postgres-ca", "readers"},
        "migration": {"owner", "postgres-ca"},
        "prune": postgres,
    }


def test_workers_are_told_whom_to_notify(everything, tmp_path):
    worker = settings_of(everything.pods["worker"], tmp_path)
    assert (len(worker.alertmanager_url), len(worker.recipients)) == (2, 1)
    assert (worker.alertmanager_ca_file.name, worker.page_url) == ("ca.crt", "https://lineage.example.com")

    from_a_secret = render(values={"notifications": {"alertmanager": {"secret": "alerts"}}}).pods["worker"]
    (url,) = settings_of(from_a_secret, tmp_path).alertmanager_url
    assert url.get_secret_value() == "https://secret.example"


def test_serve_is_told_who_may_read(everything, tmp_path):
    serve = settings_of(everything.pods["serve"], tmp_path)
    assert (serve.serve_tokens_file.name, serve.serve_allow_anonymous) == ("tokens.toml", False)
    assert serve.serve_oidc_groups == {"/Finance": ("dbt", "s3://a b*")}
    assert (serve.serve_oidc_groups_claim, serve.serve_oidc_header) == ("realm_access.roles", "X-Id-Token")


@pytest.mark.parametrize(("prune", "seconds"), [({}, 21600), ({"deadlineSeconds": 2_000_000}, 2_000_000)])
def test_a_prune_has_a_deadline_which_its_alert_waits_out(prune, seconds):
    release = render("everything", {"prune": prune})
    assert release.one("CronJob")["spec"]["jobTemplate"]["spec"]["activeDeadlineSeconds"] == seconds
    (alert,) = (each for each in rules_of(release) if each["alert"] == "IngesterPruneFailing")
    assert alert["for"] == f"{seconds + 600}s"


def test_only_the_prune_job_is_given_the_way_to_the_archive():
    own = {
        "serviceAccountName": "lake",
        "env": [{"name": "PYICEBERG_HOME", "value": "/lake"}],
        "volumes": [{"name": "lake", "emptyDir": {}}],
        "volumeMounts": [{"name": "lake", "mountPath": "/lake"}],
    }
    pods = render("everything", {"prune": own, "settings": {"archive": "catalog:main"}}).pods

    spec = pods.pop("prune")["spec"]
    (container,) = spec["containers"]
    assert container["args"] == ["archive", "run", "--older-than", "90d"]
    assert (spec["serviceAccountName"], spec["volumes"][-1:]) == ("lake", own["volumes"])
    assert (container["env"][-1:], container["volumeMounts"][-1:]) == (own["env"], own["volumeMounts"])
    assert "lake" not in str(pods)


def test_users_text_stays_text(tmp_path):
    values = {
        "group": AWKWARD,
        "kafka": {"properties": {"client.id": AWKWARD}},
        "settings": {"ignore_jobs": [AWKWARD]},
        "forwarder": {"targets": {"marquez": {"url": "http://marquez/?a=$(TZ)&b=<c>"}}},
    }
    release = render("everything", values)
    settings = settings_of(release.pods["forwarder"], tmp_path)
    assert (settings.group, settings.kafka["client.id"], settings.ignore_jobs) == (
        AWKWARD,
        AWKWARD,
        (AWKWARD,),
    )
    assert settings.targets["marquez"].url.get_secret_value() == "http://marquez/?a=$(TZ)&b=<c>"
    assert release.one("ScaledObject")["spec"]["triggers"][0]["metadata"]["consumerGroup"] == AWKWARD


def test_each_service_and_budget_selects_its_own_pods_alone(everything):
    for component in ("worker", "gateway", "serve", "forwarder"):
        for selector in (
            everything.one("Service", component)["spec"]["selector"],
            everything.one("PodDisruptionBudget", component)["spec"]["selector"]["matchLabels"],
        ):
            pods = everything.pods.items()
            assert [name for name, pod in pods if selector.items() <= pod["metadata"]["labels"].items()] == [
                component
            ]
        scraped = everything.one("ServiceMonitor")["spec"]["selector"]["matchLabels"]
        assert scraped.items() <= everything.one("Service", component)["metadata"]["labels"].items()


def test_keda_watches_the_workers_group_with_their_credentials(everything):
    scaled, worker = everything.one("ScaledObject")["spec"], everything.one("Deployment", "worker")
    assert scaled["scaleTargetRef"]["name"] == worker["metadata"]["name"]
    assert "replicas" not in worker["spec"]  # or each upgrade would undo the scaling
    assert [each["metadata"] for each in scaled["triggers"]] == [
        {
            "bootstrapServers": "kafka:9092",
            "consumerGroup": "writers",
            "topic": topic,
            "lagThreshold": "1000000",
            "offsetResetPolicy": "earliest",
            "excludePersistentLag": "true",
            "tls": "enable",
            "sasl": "scram_sha512",
        }
        for topic in ("spark.events", "airflow.events")
    ]
    authentication = everything.one("TriggerAuthentication")
    assert scaled["triggers"][0]["authenticationRef"] == {"name": authentication["metadata"]["name"]}
    assert {
        each["parameter"]: (each["name"], each["key"]) for each in authentication["spec"]["secretTargetRef"]
    } == {
        "ca": ("kafka-ca", "ca.crt"),
        "cert": ("kafka-client", "tls.crt"),
        "key": ("kafka-client", "tls.key"),
        "username": ("kafka-user", "username"),
        "password": ("kafka-user", "password"),
    }


def test_kedas_defaults_are_the_workers_and_its_authentication_can_be_replaced():
    keda = {"authenticationRef": {"name": "mine"}, "metadata": {"sasl": "oauthbearer"}}
    release = render("other-choices", {"autoscaling": {"mode": "keda", "keda": keda}})
    (trigger,) = release.one("ScaledObject")["spec"]["triggers"]
    assert trigger["metadata"]["consumerGroup"] == Settings().consumer_group
    assert (trigger["metadata"]["topic"],) == Settings().source_topics
    assert (trigger["metadata"]["sasl"], trigger["authenticationRef"]) == ("oauthbearer", {"name": "mine"})
    assert not release.all("TriggerAuthentication") + release.all("HorizontalPodAutoscaler")


def test_the_dashboards_panels_do_not_overlap(everything):
    panels = dashboard_of(everything)["panels"]
    places = [each["gridPos"] for each in panels]
    cells = [(at["x"] + x, at["y"] + y) for at in places for x in range(at["w"]) for y in range(at["h"])]
    assert len(cells) == len(set(cells))
    assert max(x for x, _ in cells) == 23
    assert len({each["id"] for each in panels}) == len(panels)


def test_the_values_without_a_default_are_named():
    error = helm("template", CHART, base=None).stderr
    assert all(name in error for name in ("repository", "brokers", "secret"))


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"workers": {"replicas": 3}}, "workers"),
        ({"settings": {"group": "another"}}, "group"),
        ({"image": {"tag": 1.10}}, "tag"),
        ({"kafka": {"tls": {"ca": {"secret": "ca"}}}}, "kafka.tls.enabled"),
        ({"kafka": {"sasl": {"mechanism": "PLAIN"}}}, "kafka.sasl.secret"),
        ({"serve": {"enabled": True}}, "serve.allowAnonymous"),
        ({"serve": {"enabled": True, "allowAnonymous": True, "tokens": {"secret": "a"}}}, "or else"),
        ({"serve": {"enabled": True, "oidc": {"issuer": "https://a"}}}, "serve.oidc.audience"),
        ({"gateway": {"enabled": True}}, "gateway.tokens.secret"),
        ({"forwarder": {"enabled": True}}, "forwarder.targets"),
        ({"prune": {"olderThan": "3m"}}, "olderThan"),  # which would be minutes
        ({"autoscaling": {"mode": "keda", "minReplicas": 7}}, "autoscaling.maxReplicas"),
        ({"monitoring": {"alerts": {"enabled": True, "disabled": ["Down"]}}}, "no alert is named Down"),
    ],
)
def test_a_wrong_value_is_refused_by_name(values, named):
    done = helm("template", CHART, values=values)
    assert done.returncode == 1
    assert named in done.stderr
