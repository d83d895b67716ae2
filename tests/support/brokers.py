"""Small brokers that a test may harm, alone or in a cluster."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

from ingester.local.kafka import Kafka
from ingester.local.server import HOST, free_port
from tests.support.proxy import Proxy


class Broker(Kafka):
    """A client that is given `proxied`, not `brokers`, reaches it only through `proxy`."""

    def __init__(self, directory, *, properties=None, replace=None, classes=None, libraries=None):
        """`libraries` are those of another release of Kafka."""
        super().__init__(directory)
        self._classes, self._libraries = classes, libraries
        self.proxy = Proxy(port := free_port(), replace)
        self.proxied = f"{HOST}:{self.proxy.port}"
        self.properties = {
            "listeners": f"{self.listeners},PROXIED://{HOST}:{port}",
            "advertised.listeners": f"{self.listeners},PROXIED://{self.proxied}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,PROXIED:PLAINTEXT",
            **(properties or {}),
        }

    def close(self):
        self.kill()
        self.proxy.close()

    def _format(self, java):
        super()._format(self._small(java))

    def _spawn(self, command, **popen):
        super()._spawn(self._small(command), **popen)

    def _small(self, command):
        at = command.index("-cp")
        path = os.pathsep.join(map(str, filter(None, [self._libraries or command[at + 1], self._classes])))
        return [*command[:at], "-Xms64m", "-Xmx400m", "-cp", path, *command[at + 2 :]]


class Cluster:
    """KRaft nodes, each a broker and a controller. Of three, a write needs two."""

    def __init__(self, folder, size=3, properties=None):
        self.nodes = {number: Broker(folder / f"kafka-{number}") for number in range(1, size + 1)}
        shared = {
            "controller.quorum.voters": ",".join(
                f"{id}@{each.controller}" for id, each in self.nodes.items()
            ),
            "default.replication.factor": size,
            "offsets.topic.replication.factor": size,
            "transaction.state.log.replication.factor": size,
            "min.insync.replicas": size // 2 + 1,
            "transaction.state.log.min.isr": size // 2 + 1,
            "broker.session.timeout.ms": 6000,
            "replica.lag.time.max.ms": 10_000,
            **(properties or {}),
        }
        files = [each.directory / "server.json" for each in self.nodes.values()]
        cluster = json.loads(files[0].read_text())["cluster"]
        for (number, node), file in zip(self.nodes.items(), files, strict=True):
            node.properties |= {name: str(value) for name, value in (shared | {"node.id": number}).items()}
            file.write_text(json.dumps(json.loads(file.read_text()) | {"cluster": cluster}))
        self.brokers = ",".join(each.brokers for each in self.nodes.values())
        self.proxied = ",".join(each.proxied for each in self.nodes.values())

    def start(self):
        """Starts those that are not running."""
        with ThreadPoolExecutor(len(self.nodes)) as threads:
            list(threads.map(Broker.start, self.nodes.values()))
        return self

    def kill(self):
        for each in self.nodes.values():
            each.kill()

    def close(self):
        for each in self.nodes.values():
            each.close()
