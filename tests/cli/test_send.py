import json
import secrets
import signal
import subprocess

import pytest

from ingester.local.kafka import Kafka
from tests.local.test_servers import default_signals
from tests.support.events import dataset, dataset_event, encode, facet, run_event
from tests.support.rig import COMMAND, Rig, environment_with
from tests.support.waiting import wait_until


def published(rig):
    return sorted((message.key() or b"", message.value()) for message in rig.messages("events"))


def start_sending(**settings):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(
        [*COMMAND, "send"], env=environment_with(**settings), bufsize=0, preexec_fn=default_signals, **pipes
    )


def test_valid_events_go_out_keyed_and_as_written_to_a_new_topic(rig, tmp_path):
    secret = encode(run_event(run_facets={"jdbc": facet(password="hunter2")}))
    wrapped = encode(dataset_event(dataset("flour")))
    (path := tmp_path / "events.jsonl").write_bytes(
        b"\n".join([secret, encode(run_event(eventTime="soon")), encode(wrapped.decode())])
    )
    result = rig.command("send", path)
    assert published(rig) == [(b"dataset:warehouse/flour", wrapped), (b"run:bakery/bake", secret)]
    assert f"{path}:2: $.eventTime " in result.stderr
    assert result.stdout == f"Sent 2 events to {rig.topic('events')}; 1 bad, not sent.\n"
    assert result.returncode == 1


def test_raw_publishes_each_line_whatever_it_holds(rig):
    lines = [" not JSON \t", "[\r]", '[{"a":1},{"b":2}]', "{"]
    result = rig.command("send", "--raw", input="\ufeff" + "\n \n".join(lines))
    assert result.returncode == 0, result.stderr
    assert published(rig) == sorted((b"", line.encode()) for line in lines)


def test_an_event_too_large_for_the_topic_costs_only_itself(rig):
    rig.create_topic("events", {"max.message.bytes": "5000"})
    events = [run_event(run=1), run_event(run=2, padding=secrets.token_hex(5000)), run_event(run=3)]
    result = rig.command("send", input="\n".join(map(json.dumps, events)))
    assert rig.records("events") == [events[0], events[2]]
    assert "<stdin>:2: too large for" in result.stderr
    assert result.returncode == 1


def test_a_record_that_the_broker_refuses_is_an_error_that_names_its_line(rig):
    rig.create_topic("events", {"cleanup.policy": "compact"})  # which takes no record without a key
    result = rig.command("send", "--raw", input="\n{}")
    assert result.stderr.splitlines()[-1].startswith("error: <stdin>:2: Kafka did not confirm delivery")
    assert (result.returncode, result.stdout) == (1, "")


def test_a_slow_pipe_is_published_as_it_comes_and_ctrl_c_ends_the_wait(rig):
    with start_sending(**rig.defaults) as process:
        process.stdin.write(encode(run_event()) + b"\n")
        rig.admin.ensure_topics([rig.topic("events")])
        wait_until(lambda: rig.records("events"), "the first event")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert b"Traceback" not in process.stderr.read()


@pytest.mark.slow
def test_a_broker_that_dies_is_an_error_with_the_count_confirmed(rig, tmp_path):
    with Kafka(tmp_path / "kafka") as kafka:
        own = Rig(kafka.brokers, rig.database_url, rig.prefix, tmp_path)
        own.admin.ensure_topics([own.topic("events")])
        with start_sending(**own.defaults, kafka_message_timeout_ms=10_000) as process:
            process.stdin.write(encode(run_event()) + b"\n")
            wait_until(lambda: own.records("events"), "the first event")
            kafka.kill()
            stdout, stderr = process.communicate(encode(run_event(run=2)), timeout=60)
    assert stderr.splitlines()[-1].startswith(b"error: <stdin>:2: Kafka did not confirm")
    assert b"with 1 confirmed" in stderr
    assert (process.returncode, stdout) == (1, b"")


def test_marquezs_export_is_sent_as_its_events(rig):
    events = [run_event(run=1), run_event(eventTime="soon"), run_event(run=3)]
    result = rig.command("send", input=json.dumps({"totalCount": 3, "events": events}))
    assert rig.records("events") == [events[0], events[2]]
    assert "<stdin>:1: $.events[1].eventTime " in result.stderr
