import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from tests.helm.api_server import ApiServer, path_of
from tests.helm.chart import CHART, HELM_3, HELM_4, VALUES, helm, load_all, pod_of, render
from tests.helm.kubelet import Kubelet, values_for
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

CUSTOM = ("ScaledObject", "TriggerAuthentication", "ServiceMonitor", "PrometheusRule")
AWKWARD_NAMES = ("123", "true", "1.x", "a" * 53)
SUCCEEDED = {  # what the job controller would write
    "status": {
        "succeeded": 1,
        "startTime": "2025-03-04T10:00:00Z",
        "completionTime": "2025-03-04T10:00:01Z",
        "conditions": [{"type": each, "status": "True"} for each in ("SuccessCriteriaMet", "Complete")],
    }
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ApiServer(tmp_path_factory.mktemp("kubernetes")) as server:
        yield server.start()


@pytest.mark.parametrize(
    ("base", "name"),
    [*((each, "lineage") for each in VALUES), *(("everything", each) for each in AWKWARD_NAMES)],
)
def test_the_resources_are_accepted_and_their_pods_are_restricted(server, base, name):
    namespace = server.create_namespace()
    release = render(base, name=name, namespace=namespace)
    for resource in release:
        if resource["kind"] not in CUSTOM:
            server.create(resource, namespace)
    for component, pod in release.pods.items():
        metadata = pod["metadata"] | {"name": component}
        server.create(
            {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod["spec"]}, namespace
        )


def test_the_server_would_refuse_a_wrong_field_and_a_root_pod(server):
    namespace = server.create_namespace()
    misspelt = render(values={"worker": {"resources": {"request": {}}}}, namespace=namespace)
    with pytest.raises(AssertionError, match="unknown field"):
        server.create(misspelt.one("Deployment"), namespace)
    root = render(values={"pod": {"securityContext": {"runAsUser": 0}}}, namespace=namespace)
    with pytest.raises(AssertionError, match="PodSecurity"):
        server.create(root.one("Deployment"), namespace)


def test_the_custom_resources_meet_their_definitions(server):
    if not (folder := os.environ.get("INGESTER_TEST_CRDS")):
        pytest.skip("INGESTER_TEST_CRDS is not set: KEDA's and Prometheus's CRDs are not in this project")
    for path in Path(folder).glob("*.yaml"):
        for definition in load_all(path.read_text()):
            created = server.call("POST", path_of(definition, None), definition)
            assert created[0] == 201, created
    for name in ("lineage", *AWKWARD_NAMES):
        namespace = server.create_namespace()
        release = render("everything", name=name, namespace=namespace)
        for resource in map(release.one, CUSTOM):
            path = path_of(resource, namespace)
            wait_until(lambda path=path: server.call("GET", path)[0] == 200, path)
            server.create(resource, namespace)


@pytest.mark.parametrize("version", [HELM_3, HELM_4])
def test_helm_installs_and_upgrades_only_after_the_migration(server, rig, tmp_path, version):
    namespace = server.create_namespace()
    hook = f"/apis/batch/v1/namespaces/{namespace}/jobs/lineage-ingester-migration"

    def worker_image():
        status, body, _ = server.call(
            "GET", f"/apis/apps/v1/namespaces/{namespace}/deployments/lineage-ingester-worker"
        )
        return pod_of(json.loads(body))["spec"]["containers"][0]["image"] if status == 200 else None

    def install(tag):
        values = values_for(rig, image={"tag": tag}, prune={"enabled": True}, autoscaling={"mode": "cpu"})
        arguments = ("upgrade", "--install", "lineage", CHART, "--namespace", namespace, "--timeout=100s")
        return helm(*arguments, values=values, version=version, kubeconfig=server.kubeconfig)

    with (
        closing(Kubelet(tmp_path, {"postgres": {"url": rig.database_url}})) as kubelet,
        ThreadPoolExecutor() as threads,
    ):
        for tag, before in (("1", None), ("2", "lineage-ingester:1")):
            installing = threads.submit(install, tag)
            wait_until(lambda at=installing: at.done() or server.call("GET", hook)[0] == 200, "the hook")
            assert not installing.done(), installing.result().stderr
            assert kubelet.run(pod_of(json.loads(server.call("GET", hook)[1]))).returncode == 0
            assert worker_image() == before
            assert server.call("PATCH", f"{hook}/status", SUCCEEDED)[0] == 200
            assert installing.result().returncode == 0, installing.result().stderr
            assert worker_image() == f"lineage-ingester:{tag}"
            assert server.call("GET", hook)[0] == 404
    assert rig.query("SELECT count(*) FROM lineage.runs") == [{"count": 0}]
