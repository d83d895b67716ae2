"""Does what a kubelet does for a pod template, with a process in place of the container."""

import os
import re
import subprocess
import urllib.error
import urllib.request
from collections import defaultdict

from ingester.local.server import free_port
from ingester.settings.loading import load_settings
from tests.support.rig import COMMAND, Process
from tests.support.waiting import wait_until


def environment_of(pod, secrets, root):
    """Writes the pod's Secret files under `root`, and returns its variables with their paths moved there."""
    (container,) = pod["spec"]["containers"]
    volumes = {each["name"]: each for each in pod["spec"]["volumes"]}
    moved = {}
    for mount in container["volumeMounts"]:
        for source in volumes[mount["name"]].get("projected", {}).get("sources", ()):
            for item in source["secret"]["items"]:
                inside = f"{mount['mountPath']}/{item['path']}"
                moved[inside] = path = root / inside.lstrip("/")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(secrets[source["secret"]["name"]][item["key"]])
    variables = {}
    for each in container["env"]:
        if reference := each.get("valueFrom", {}).get("secretKeyRef"):
            variables[each["name"]] = secrets[reference["name"]][reference["key"]]
        else:
            text = _expand(each.get("value", ""), variables)
            variables[each["name"]] = re.sub(r'/[^"]+', lambda at: str(moved.get(at[0], at[0])), text)
    return variables


def settings_of(pod, folder):
    """What the ingester would make of the pod's variables."""
    any_secret = defaultdict(lambda: defaultdict(lambda: "secret", urls="https://secret.example"))
    return load_settings({}, environment_of(pod, any_secret, folder))


def _expand(text, variables):
    return re.sub(r"\$\$|\$\((\w+)\)", lambda at: variables.get(at[1], at[0]) if at[1] else "$", text)


class Kubelet:
    def __init__(self, folder, secrets):
        self._folder, self._secrets = folder, secrets
        self._started = []

    def run(self, pod, *instead):
        """Runs a job's pod to its end, or other arguments in its place, as `kubectl exec` would."""
        arguments, environment = self._prepare(pod)
        return subprocess.run(
            [*COMMAND, *(instead or arguments)], env=environment, capture_output=True, text=True
        )

    def start(self, pod):
        (container,) = pod["spec"]["containers"]
        self._started.append(Pod(pod, *self._prepare(pod), self._folder / f"{container['name']}.log"))
        return self._started[-1]

    def close(self):
        for each in self._started:
            each.kill()

    def _prepare(self, pod):
        (container,) = pod["spec"]["containers"]
        variables = environment_of(pod, self._secrets, self._folder / container["name"])
        return [_expand(each, variables) for each in container.get("args", ())], {
            "PATH": os.defpath
        } | variables


class Pod(Process):
    def __init__(self, pod, arguments, environment, log_path):
        super().__init__(arguments, environment, log_path)
        self.spec = pod["spec"]
        self.ports = {each["name"]: each["containerPort"] for each in self.spec["containers"][0]["ports"]}

    def passes(self, probe):
        assert self.popen.poll() is None, self.log
        request = self.spec["containers"][0][f"{probe}Probe"]["httpGet"]
        try:
            url = f"http://127.0.0.1:{self.ports[request['port']]}{request['path']}"
            with urllib.request.urlopen(url, timeout=30):
                return True
        except urllib.error.URLError:
            return False

    def wait_until_ready(self):
        for probe in ("startup", "liveness", "readiness"):
            wait_until(lambda probe=probe: self.passes(probe), f"the {probe} probe")
        return self

    def terminate(self):
        """Returns the exit status, or fails if the grace period runs out."""
        self.popen.terminate()
        return self.popen.wait(self.spec["terminationGracePeriodSeconds"])


def values_for(rig, **sections):
    """Values that point a release at the rig's servers, and make it listen on free loopback ports."""
    values = {
        "prefix": rig.prefix,
        "kafka": {"brokers": rig.brokers},
        "pod": {"listenHost": "127.0.0.1"},
        "settings": {"topic_partitions": 2, "check_interval": 0.2},
    } | {component: {"port": free_port()} for component in ("worker", "gateway", "serve", "forwarder")}
    return values | {
        name: values.get(name, {}) | given if isinstance(given, dict) else given
        for name, given in sections.items()
    }
