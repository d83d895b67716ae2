"""The chart, as a real Helm renders it."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from ingester.local.programs import conda_prefix
from tests.support.servers import skip_if_unavailable

ROOT = Path(__file__).parents[2]
CHART = ROOT / "helm"
VALUES = {path.stem: path for path in sorted(Path(__file__).with_name("values").glob("*.yaml"))}
HELM_3, HELM_4 = "3.15", "4.2"


def fetched(package, version, program):
    with skip_if_unavailable():
        return conda_prefix(package, f"{package}={version}") / "bin" / program


def load_all(text):
    return [each for each in yaml.load_all(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)) if each]


def helm(*arguments, base="minimal", values=None, version=HELM_4, kubeconfig=os.devnull):
    """The values are the minimal ones, then the named set, then `values`."""
    files = [VALUES["minimal"], VALUES[base]] if base else []
    command = [fetched("kubernetes-helm", version, "helm"), *arguments]
    command += [f"--values={each}" for each in (*files, "-")]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HELM_")}
    environment["KUBECONFIG"] = str(kubeconfig)  # never the cluster of whoever runs the tests
    given = yaml.safe_dump(values or {})
    return subprocess.run(command, input=given, env=environment, capture_output=True, text=True, timeout=200)


class Release(list):
    """The rendered resources."""

    def all(self, kind):
        return [each for each in self if each["kind"] == kind]

    def one(self, kind, component=None):
        (found,) = (each for each in self.all(kind) if component in (None, component_of(each)))
        return found

    @property
    def pods(self):
        """Each pod template, by component."""
        return {component_of(each): pod for each in self if (pod := pod_of(each))}


def render(base="minimal", values=None, *, name="lineage", namespace="data", version=HELM_4):
    done = helm("template", name, CHART, "--namespace", namespace, base=base, values=values, version=version)
    assert done.returncode == 0, done.stderr
    return Release(load_all(done.stdout))


def component_of(resource):
    return resource["metadata"]["labels"]["app.kubernetes.io/component"]


def pod_of(resource):
    spec = resource.get("spec", {})
    return spec.get("jobTemplate", {}).get("spec", spec).get("template")


def rules_of(release):
    return [rule for group in release.one("PrometheusRule")["spec"]["groups"] for rule in group["rules"]]


def dashboard_of(release):
    (text,) = release.one("ConfigMap", "dashboard")["data"].values()
    return json.loads(text)
