"""The product as a user meets it: the command, its topics and its database, all under one prefix."""

import asyncio
import json
import os
import re
import subprocess
import urllib.error
import urllib.request
from contextlib import suppress
from tempfile import TemporaryFile

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import NewTopic
from prometheus_client.parser import text_string_to_metric_families

from ingester.kafka.admin import Admin
from ingester.settings import Settings
from tests.support import forks
from tests.support.events import encode
from tests.support.servers import query
from tests.support.waiting import wait_until

COMMAND = forks.COMMAND


def environment_with(**settings):
    """This process's environment, with these settings in place of any that it has."""
    inherited = {
        name: value for name, value in os.environ.items() if not re.match("INGESTER_(?!LOCAL_)", name)
    }
    return inherited | {f"INGESTER_{name.upper()}": str(value) for name, value in settings.items()}


def run_command(*arguments, input=None, **settings):
    """Runs `ingester` to its end."""
    arguments, (read_end, write_end) = [*map(str, arguments)], os.pipe()
    with TemporaryFile("w+") as stdout, TemporaryFile("w+") as stderr:
        streams = {"stdin": read_end, "stdout": stdout.fileno(), "stderr": stderr.fileno()}
        process = forks.start(arguments, environment_with(**settings), **streams)
        os.close(read_end)
        try:
            with suppress(BrokenPipeError), os.fdopen(write_end, "w") as stdin:
                stdin.write(input or "")
            status = process.wait(200)
        finally:
            process.kill()
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(arguments, status, stdout.read(), stderr.read())


class Process:
    """A worker or gateway in the background."""

    def __init__(self, arguments, environment, log_path):
        self._log_path = log_path
        with log_path.open("w") as log:
            self.popen = forks.start([*map(str, arguments)], environment, stderr=log.fileno())

    @property
    def log(self):
        return self._log_path.read_text()

    @property
    def url(self):
        def address():
            assert self.popen.poll() is None, self.log
            return re.search(r"Listening on ([\d.]+:\d+)", self.log)

        return f"http://{wait_until(address, 'the HTTP server')[1]}"

    def get(self, route):
        """The status and the body."""
        try:
            with urllib.request.urlopen(self.url + route, timeout=30) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def stop(self):
        """Sends SIGTERM, and returns the exit status."""
        self.popen.terminate()
        return self.popen.wait(60)

    def kill(self):
        self.popen.kill()
        self.popen.wait()


class Rig:
    def __init__(self, brokers, database_url, prefix, folder, partitions=2):
        self.brokers, self.database_url, self.prefix = brokers, database_url, prefix
        self.defaults = {
            "brokers": brokers,
            "database_url": database_url,
            "prefix": prefix,
            "topic_partitions": partitions,
            "listen": "127.0.0.1:0",
        }
        self.admin = Admin(self.settings())
        self._folder = folder
        self._processes = []

    def settings(self, **changes):
        return Settings(**self.defaults | changes)

    def topic(self, suffix):
        return f"{self.prefix}.{suffix}"

    def create_topic(self, suffix, config):
        (creation,) = self.admin.client.create_topics(
            [NewTopic(self.topic(suffix), 1, config=config)]
        ).values()
        creation.result()

    def produce(self, *events, key=None, headers=None, partition=-1):
        """Events may be dicts, bytes or None, and `key` a function of one."""
        self.admin.ensure_topics([self.topic("events")])
        producer = Producer(
            {"bootstrap.servers": self.brokers, "message.max.bytes": 2**26, "enable.idempotence": True}
        )
        producer.list_topics(self.topic("events"), timeout=60)  # or its first record waits a second
        reports = []
        for event in events:
            producer.produce(
                self.topic("events"),
                encode(event),
                key(event) if callable(key) else key,
                partition,
                on_delivery=lambda error, _: reports.append(error),
                headers=headers or [],
            )
        producer.flush(60)
        assert reports == [None] * len(events)

    def ingest(self, **settings):
        """Runs a worker in this process until the group is idle, and returns its count of each outcome."""
        from ingester.worker.worker import Worker

        async def work():
            quick = {"kafka": {"auto.commit.interval.ms": "50"}}
            worker = Worker(self.settings(**quick | settings), until_idle=True)
            await worker.run(asyncio.Event())
            return dict(worker.outcomes)

        return asyncio.run(work())

    def command(self, *arguments, input=None, **settings):
        return run_command(*arguments, input=input, **self.defaults | settings)

    def start(self, *arguments, **settings):
        """Starts `ingester run`, or another command, in the background."""
        log_path = self._folder / f"process-{len(self._processes)}.log"
        self._processes.append(
            Process(arguments or ["run"], environment_with(**self.defaults | settings), log_path)
        )
        return self._processes[-1]

    def query(self, statement, *arguments):
        return [dict(row) for row in query(self.database_url, statement, *arguments)]

    def count(self, relation):
        """0 until a worker has made the relation."""
        if not self.query("SELECT to_regclass($1) IS NOT NULL AS made", f"lineage.{relation}")[0]["made"]:
            return 0
        return self.query(f"SELECT count(*) FROM lineage.{relation}")[0]["count"]

    def progress(self, group=None):
        return self.admin.progress(group or self.prefix, [self.topic("events")])

    def lag(self, group=None):
        return sum(each.lag for each in self.progress(group))

    def messages(self, suffix):
        """Everything that the topic holds now."""
        topic = self.topic(suffix)
        unread = set(self.admin.partitions([topic])[topic])
        consumer = Consumer(
            {
                "bootstrap.servers": self.brokers,
                "group.id": f"{self.prefix}.reader",
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "fetch.wait.max.ms": 10,
                "fetch.queue.backoff.ms": 10,
            }
        )
        try:
            consumer.assign([TopicPartition(topic, each, OFFSET_BEGINNING) for each in unread])
            while unread:
                message = consumer.poll(60)
                assert message is not None, f"{topic} did not answer"
                if message.error() is None:
                    yield message
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    unread.discard(message.partition())
        finally:
            consumer.close()

    def records(self, suffix):
        return [json.loads(message.value()) for message in self.messages(suffix)]

    def close(self):
        for process in self._processes:
            process.kill()
        ours = [
            name for name in self.admin.client.list_topics(timeout=30).topics if name.startswith(self.prefix)
        ]
        for deletion in self.admin.client.delete_topics(ours).values() if ours else ():
            deletion.result()
