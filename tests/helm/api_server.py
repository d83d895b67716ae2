"""A real kube-apiserver and its etcd, on loopback. With no controller and no node, nothing runs by itself."""

import json
import secrets
import signal
import ssl
import urllib.error
import urllib.request
from contextlib import ExitStack

from ingester.local.process import Child
from ingester.local.server import free_port
from tests.helm.chart import fetched
from tests.security.certificates import Authority
from tests.support.waiting import wait_until


class ApiServer(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, self._token = folder, secrets.token_hex()
        self._port = free_port()
        self.url, self.kubeconfig = f"https://127.0.0.1:{self._port}", folder / "kubeconfig"
        self._certificate = folder / "apiserver.crt"

    def start(self):
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self._spawn(
            fetched("etcd", "3.4", "etcd"),
            *(f"--{each}-client-urls={etcd}" for each in ("listen", "advertise")),
            *(f"--{each}-peer-urls={peer}" for each in ("listen", "initial-advertise")),
            f"--initial-cluster=default={peer}",
        )
        (self._folder / "tokens.csv").write_text(f"{self._token},tester,1,system:masters\n")
        accounts = Authority(self._folder, "cluster").issue("accounts")
        child = self._spawn(
            fetched("kubernetes-server", "1.34", "kube-apiserver"),
            f"--etcd-servers={etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self._port}",
            "--cert-dir=.",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--service-account-issuer={self.url}",
            f"--service-account-key-file={accounts.certificate}",
            f"--service-account-signing-key-file={accounts.key}",
        )
        wait_until(lambda: self._is_ready(child), "kube-apiserver", timeout=180, interval=0.5)
        cluster = {"server": self.url, "certificate-authority": str(self._certificate)}
        configuration = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self._token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(json.dumps(configuration))
        return self

    def call(self, method, path, body=None):
        """The status, the body and any warnings."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": kind}
        request = urllib.request.Request(
            self.url + path, body and json.dumps(body).encode(), headers, method=method
        )
        trust = ssl.create_default_context(cafile=self._certificate)
        try:
            response = urllib.request.urlopen(request, timeout=60, context=trust)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode(), response.headers.get_all("Warning", [])

    def create(self, resource, namespace=None):
        """Fails on an unknown field, and on a warning such as that of a deprecated API."""
        status, body, warnings = self.call(
            "POST", f"{path_of(resource, namespace)}?fieldValidation=Strict", resource
        )
        assert (status, warnings) == (201, []), (warnings, body)

    def create_namespace(self):
        """One that admits only pods which meet the restricted Pod Security Standard."""
        name = f"test-{secrets.token_hex(4)}"
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
        self.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}, name)
        return name

    def _spawn(self, *command):
        child = Child(command, self._folder / f"{command[0].name}.log", cwd=self._folder)
        self.callback(child.end, signal.SIGKILL)
        return child

    def _is_ready(self, child):
        assert child.alive, (self._folder / "kube-apiserver.log").read_text()[-2000:]
        try:
            return self.call("GET", "/readyz")[0] == 200
        except OSError:
            return False


def path_of(resource, namespace):
    api = "/api/v1" if resource["apiVersion"] == "v1" else f"/apis/{resource['apiVersion']}"
    return f"{api}{f'/namespaces/{namespace}' if namespace else ''}/{resource['kind'].lower()}s"
