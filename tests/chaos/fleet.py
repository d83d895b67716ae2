"""The workers under test, and what the broker says of their group."""

import json
import os
import re
import signal
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil
from confluent_kafka import ConsumerGroupState, KafkaException

from ingester.kafka.admin import Admin
from ingester.local.process import Child
from tests.support.rig import COMMAND, environment_with
from tests.support.waiting import wait_until

_PROJECT = Path(__file__).parents[2]


class Worker:
    def __init__(self, folder, settings, arguments):
        self.name = folder.name
        self._folder = folder
        folder.mkdir()
        (folder / "in_flight").write_text("0")
        command = [sys.executable, "-m", "tests.chaos.watched", folder, *arguments]
        url = f"{settings['database_url']}?application_name={self.name}"
        environment = environment_with(**settings | {"database_url": url}, kafka_client_id=self.name)
        self.child = Child(command, folder / "log", env=environment, cwd=_PROJECT)

    @property
    def log(self):
        return (self._folder / "log").read_text()

    @property
    def in_flight(self):
        return int((self._folder / "in_flight").read_text())

    @property
    def held(self):
        """The ids of the events that are being held, if any are."""
        path = self._folder / "held"
        return path.exists() and json.loads(path.read_text())

    def is_ready(self):
        address = re.search(r"Listening on ([\d.]+:\d+)", self.log)[1]
        with suppress(OSError), urllib.request.urlopen(f"http://{address}/readyz", timeout=30):
            return True
        return False

    def hold_before(self, agent):
        (self._folder / "hold").write_text(agent)

    def signal(self, which):
        os.kill(self.child.pid, which)

    def freeze(self):
        self.signal(signal.SIGSTOP)
        process = psutil.Process(self.child.pid)
        wait_until(lambda: process.status() == psutil.STATUS_STOPPED, "a worker to freeze", interval=0.002)


class Fleet:
    def __init__(self, folder, rig, settings, arguments=()):
        self.live, self.ever = [], []
        self._folder, self._rig, self._settings, self._arguments = folder, rig, settings, arguments

    def add(self):
        worker = Worker(self._folder / f"worker-{len(self.ever)}", self._settings, self._arguments)
        self.live.append(worker)
        self.ever.append(worker)
        return worker

    def start_unwatched(self, *arguments):
        """`ingester run`, as the member `guest`."""
        environment = environment_with(**self._settings, kafka_client_id="guest")
        return Child([*COMMAND, "run", *arguments], self._folder / "guest.log", env=environment)

    def end(self, worker, how):
        """Returns the exit status."""
        self.live.remove(worker)
        worker.signal(how)
        worker.signal(signal.SIGCONT)  # in case it is frozen
        return worker.child.wait(120)

    def check_alive(self):
        for worker in self.live:
            assert worker.child.alive, f"{worker.name} ended by itself:\n{worker.log[-3000:]}"

    def group(self):
        """As its coordinator describes it; None if that does not answer."""
        name = self._rig.prefix
        try:
            return self._rig.admin.client.describe_consumer_groups([name], request_timeout=5)[name].result()
        except KafkaException:  # a client never forgets who the coordinator was
            self._rig.admin = Admin(self._rig.settings())
            return None

    def members(self):
        """The member id of each worker that has partitions; nothing during a rebalance."""
        return {
            each.client_id: each.member_id for each in self._settled() if each.assignment.topic_partitions
        }

    def readers(self, topic):
        """The workers that have a partition of this topic; none during a rebalance."""
        names = {
            member.client_id
            for member in self._settled()
            if any(each.topic == topic for each in member.assignment.topic_partitions)
        }
        return [worker for worker in self.live if worker.name in names]

    def _settled(self):
        found = self.group()
        return found.members if found and found.state == ConsumerGroupState.STABLE else []

    def is_complete(self):
        return self.members().keys() == {worker.name for worker in self.live}

    def is_ready(self):
        return all(worker.is_ready() for worker in self.live)

    def close(self):
        for worker in self.ever:
            worker.child.end()
