"""A real Prometheus that scrapes local processes and labels them as its Kubernetes operator would."""

import json
import urllib.error
import urllib.parse
import urllib.request

import yaml

from ingester.local.process import Child
from ingester.local.server import free_port
from tests.helm.chart import fetched
from tests.support.waiting import wait_until


class Prometheus:
    def __init__(self, folder, release, pods):
        """`pods` are the running ones, by component."""
        (endpoint,) = release.one("ServiceMonitor")["spec"]["endpoints"]
        jobs = []
        for component, pod in pods.items():
            service = release.one("Service", component)
            (port,) = (each for each in service["spec"]["ports"] if each["name"] == endpoint["port"])
            target = {
                "targets": [f"127.0.0.1:{pod.ports[port['targetPort']]}"],
                "labels": {"namespace": service["metadata"]["namespace"], "pod": f"{component}-0"},
            }
            name = service["metadata"]["name"]
            jobs.append({"job_name": name, "metrics_path": endpoint["path"], "static_configs": [target]})
        configuration = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.yaml"],
            "scrape_configs": jobs,
        }
        (folder / "rules.yaml").write_text(yaml.safe_dump(release.one("PrometheusRule")["spec"]))
        (folder / "prometheus.yml").write_text(yaml.safe_dump(configuration))
        self._address, self._log = f"127.0.0.1:{free_port()}", folder / "prometheus.log"
        command = [fetched("prometheus", "2.34", "prometheus"), f"--web.listen-address={self._address}"]
        self._child = Child(command, self._log, cwd=folder)
        wait_until(self._answers, "Prometheus")

    def ask(self, route, **parameters):
        url = f"http://{self._address}/api/v1/{route}?{urllib.parse.urlencode(parameters)}"
        with urllib.request.urlopen(url, timeout=30) as response:
            return json.load(response)["data"]

    def has_data(self, query):
        return any(each["value"][1] != "NaN" for each in self.ask("query", query=query)["result"])

    def close(self):
        self._child.end()

    def _answers(self):
        assert self._child.alive, self._log.read_text()
        try:
            return self.has_data("vector(1)")
        except urllib.error.URLError:
            return False
