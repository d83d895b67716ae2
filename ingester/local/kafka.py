"""Apache Kafka as one KRaft node on loopback."""

import base64
import shutil
import signal
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ingester.local.cache import Unavailable
from ingester.local.files import write_private
from ingester.local.java import classpath, find_java
from ingester.local.process import run
from ingester.local.server import HOST, Server, free_port

VERSION = "4.4.0"
_LIBRARIES = (f"org.apache.kafka:kafka_2.13:{VERSION}", "org.slf4j:slf4j-simple:1.7.36")
_MAX_MESSAGE_BYTES = str(40 * 1024 * 1024)
_PROPERTIES = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "auto.create.topics.enable": "false",
    "message.max.bytes": _MAX_MESSAGE_BYTES,
    "replica.fetch.max.bytes": _MAX_MESSAGE_BYTES,
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    "share.coordinator.state.topic.replication.factor": "1",
    "share.coordinator.state.topic.min.isr": "1",
    "group.initial.rebalance.delay.ms": "0",
    "group.min.session.timeout.ms": "1000",
    "log.cleaner.dedupe.buffer.size": str(8 * 1024 * 1024),
    # After a crash the controller turns the broker away until its old session has run out.
    "broker.heartbeat.interval.ms": "500",
}
_JVM = (
    "-Xms256m",
    "-Xmx1g",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-Djava.awt.headless=true",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSSZ",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",  # says when it has started
)


class KafkaUnavailable(Unavailable):
    """Kafka, or the Java to run it, cannot be fetched."""


class Kafka(Server):
    name = "Kafka"
    stop_signal = signal.SIGTERM
    kill_signal = signal.SIGKILL

    def __init__(
        self,
        directory: Path,
        *,
        properties: Mapping[str, str] = {},
        format_arguments: Sequence[str] = (),
        quick_start: bool = True,
    ) -> None:
        """`properties` override server.properties, and may be changed before any start.

        To add a listener, extend `listeners`. `format_arguments` go to `kafka-storage format`.
        `quick_start` turns off Java's optimising compiler, which only a long, busy life repays.
        """
        super().__init__(directory)
        self.properties = dict(properties)
        self._format_arguments = format_arguments
        self._jvm = (*_JVM, "-XX:TieredStopAtLevel=1") if quick_start else _JVM

    @property
    def brokers(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def controller(self) -> str:
        return f"{HOST}:{self._identity()['controller_port']}"

    @property
    def listeners(self) -> str:
        return f"PLAINTEXT://{self.brokers},CONTROLLER://{self.controller}"

    def _new_identity(self) -> dict[str, Any]:
        port = free_port()
        while (controller_port := free_port()) == port:
            pass
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        return {"port": port, "controller_port": controller_port, "cluster": cluster}

    def _launch(self, lock: int) -> None:
        try:
            java = [str(find_java()), *self._jvm, "-cp", classpath(*_LIBRARIES)]
        except Unavailable as error:
            raise KafkaUnavailable(f"Kafka is unavailable: {error}") from error
        if not self.data.exists():
            self._format(java)
        command = [*java, "kafka.Kafka", self._configure(self.data)]
        self._spawn(command, cwd=self.directory, umask=0o077, pass_fds=[lock])

    def _format(self, java: list[str]) -> None:
        """Under another name until it is whole, so an interrupted start leaves nothing half made."""
        draft = self.directory / "data.new"
        shutil.rmtree(draft, ignore_errors=True)
        arguments = [f"--cluster-id={self._identity()['cluster']}", f"--config={self._configure(draft)}"]
        command = [*java, "kafka.tools.StorageTool", "format", *arguments, *self._format_arguments]
        if not run(command, self.log, cwd=self.directory, umask=0o077):
            raise self._failure("could not format its storage")
        draft.rename(self.data)

    def _configure(self, data: Path) -> str:
        """Paths are relative to the server's folder, whose own name may hold a comma or any script."""
        properties = {
            **_PROPERTIES,
            "listeners": self.listeners,
            "controller.quorum.voters": f"1@{self.controller}",
            **self.properties,
            "log.dirs": data.name,
        }
        lines = (f"{_escape(name)}={_escape(value)}\n" for name, value in properties.items())
        write_private(self.directory / "server.properties", "".join(lines))
        return "server.properties"

    def _is_ready(self) -> bool:
        """Logged once every listener accepts requests, so it holds whatever security they demand."""
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return b"Kafka Server started" in log.read()


def _escape(text: str) -> str:
    """For a Java properties file, which is Latin-1 with backslash escapes of UTF-16 units."""
    return "".join(
        char
        if " " <= char <= "~" and char != "\\"
        else "\\u" + char.encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")
        for char in text
    )
