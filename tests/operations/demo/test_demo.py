import json
import os
import re
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

from ingester.local.servers import running_environment
from tests.http.page.support import ask
from tests.local.conftest import open_folder, unfetchable_kafka  # noqa: F401
from tests.local.test_servers import default_signals
from tests.support.events import encode, run_event
from tests.support.rig import COMMAND, environment_with, run_command
from tests.support.servers import query
from tests.support.store import exact_json


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Where the demo's temporary files go. The test fails if any, or any process, is left."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    left = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_rig = process.ppid() == os.getpid() and process.cmdline()[-1:] == ["tests.support.forks"]
            if process.pid != os.getpid() and not is_rig and process.environ().get("TMPDIR") == str(folder):
                left.append(process.cmdline())
    assert left == []
    assert list(folder.glob("ingester-*")) == []


def test_the_sample_is_shown_and_the_shells_own_cluster_is_left_alone(rig, scratch):
    result = rig.command("demo")
    assert result.returncode == 0, result.stderr
    shown = result.stdout
    assert "46 stored, 1 duplicate, 1 dead letter\n" in shown
    assert re.search(r"clean_orders +COMPLETE .* 0:05:46 +48,280", shown)  # though its START came last
    assert re.search(r"sales\.forecast +FAIL", shown)
    assert re.search(
        r"dw\.core\.orders .*\n(.*\n)*.*raw/orders .*\n.*shop\.checkouts .* via land_checkouts", shown
    )
    assert re.search(r"dw\.marts\.daily_revenue +via shop\.daily_revenue", shown)
    assert re.search(r"dw\.marts\.customer_value +via sales\.publish \(rename", shown)
    assert re.search(r"went +ref/rates\.csv -> dw\.core\.orders", shown)
    assert re.search(
        r"removed +dw\.core\.orders\.phone .*\n +by clean_orders.*\n +still read by call_list\.phone", shown
    )
    assert "3 open incidents\n\nfailed  sales.forecast  airflow\n  Failed: ValueError: no exchange" in shown
    assert re.search(r"dw\.supply\.purchase_plan .* owned by team:supply", shown)
    assert re.search(r"late  dw\.supply\.stock .*\n.*every 10 minutes", shown)
    assert "missing_name: $.job.name is missing" in shown
    assert "demo --keep" in shown
    assert result.stderr.splitlines()[-1] == "Sent 48 messages to openlineage.events; starting a worker"
    assert (rig.count("events"), rig.admin.partitions([rig.topic("events")])) == (0, {})


def test_a_mistyped_file_stops_it_before_any_server_starts(tmp_path):
    result = run_command("demo", tmp_path / "typo")
    assert result.stderr == f"error: cannot read {tmp_path}/typo: No such file or directory\n"
    assert result.returncode == 1


@pytest.mark.slow
def test_the_corpus_is_stored_as_sent_on_servers_that_are_kept(kafka, test_data, tmp_path, scratch):
    files, home = sorted(test_data.glob("corpus/*.jsonl")), tmp_path / "home"
    try:
        result = run_command("demo", "--keep", "--no-mask", *files, home=home)
        assert result.returncode == 0, result.stderr
        assert "429 stored, 6 duplicates, 0 dead letters\n" in result.stdout

        url = running_environment(home)["INGESTER_DATABASE_URL"]
        stored = [exact_json(text) for (text,) in query(url, "SELECT payload::text FROM lineage.events")]
        sent = [exact_json(line) for file in files for line in file.read_bytes().splitlines()]
        assert len(stored) == 429
        assert all(event in stored for event in sent)
        assert all(event in sent for event in stored)

        (psql,) = (line for line in result.stdout.splitlines() if "PGPASSWORD" in line)
        count = subprocess.check_output(f"{psql} -XAtc 'SELECT count(*) FROM lineage.events'", shell=True)
        assert count == b"429\n"

        page = re.search(r"http://127\.0\.0\.1:\d+/", result.stdout.partition("Try next")[2])[0]
        assert "The newest event" in ask(page).text
    finally:
        down = run_command("local", "down", home=home)
    assert down.stdout.startswith("Stopped page server, Kafka and Postgres;"), down.stderr
    with pytest.raises(ConnectionRefusedError):
        ask(page)


@pytest.mark.slow
@pytest.mark.usefixtures("unfetchable_kafka")
def test_the_built_in_broker_stands_in_and_a_bad_line_is_reported(tmp_path, scratch):
    path = tmp_path / "events.jsonl"
    path.write_bytes(b"\n".join([encode(run_event(job="[red]\x1b[2J")), b"{oops", encode(run_event(run=2))]))
    result = run_command("demo", path)
    assert len([line for line in result.stderr.splitlines() if "built-in broker" in line]) == 1
    assert f"{path}:2: $ is not JSON" in result.stderr
    assert "2 stored, 0 duplicates, 1 dead letter\n" in result.stdout
    assert "[red]\\x1b[2J" in result.stdout
    assert result.returncode == 1


@pytest.mark.slow
@pytest.mark.usefixtures("unfetchable_kafka")
def test_more_than_the_built_in_broker_holds_is_an_error_and_not_a_smaller_count(scratch):
    events = (json.dumps(run_event(run=n, padding=os.urandom(50_000).hex())) for n in range(150))
    result = run_command("demo", "-", input="\n".join(events))
    assert "of 150 messages; try a smaller file" in result.stderr
    assert (result.returncode, result.stdout) == (1, "")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("after", "how"),
    [("Starting Postgres", signal.SIGINT), ("Sent", signal.SIGINT), ("Sent", signal.SIGTERM)],
)
def test_nothing_is_left_after_an_interruption(kafka, scratch, after, how):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [*COMMAND, "demo"], env=environment_with(), text=True, preexec_fn=default_signals, **pipes
    ) as process:
        assert any(line.startswith(after) for line in process.stderr)
        process.send_signal(how)
        _, stderr = process.communicate(timeout=60)
    assert (process.returncode, stderr) == (128 + how, "")
