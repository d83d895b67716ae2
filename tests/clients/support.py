"""The transport files of docs/how-to/producers.md, and what each client's five events must come to."""

import re
from pathlib import Path

from ingester.http.tokens import add_token
from tests.http.gateway.support import Gateway
from tests.support.events import run_id

PAGE = Path(__file__).parents[2] / "docs" / "how-to/producers.md"


def over_http(rig, folder):
    token = add_token(folder / "tokens.toml", "bakery", ["bakery"], ["warehouse"])
    gateway = Gateway(rig, gateway_tokens_file=folder / "tokens.toml")
    return _documented("HTTP, for both clients", folder, {"http://gateway:6067": gateway.url, "TOKEN": token})


def over_kafka(rig, folder, client):
    rig.admin.ensure_topics([rig.topic("events")])
    ours = {"kafka:9092": rig.brokers, "openlineage.events": rig.topic("events")}
    return _documented(f"Kafka, for the {client} client", folder, ours)


def _documented(heading, folder, replacements):
    text = re.search(f"### {heading}\n.*?```yaml\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    for example, ours in replacements.items():
        assert example in text
        text = text.replace(example, ours)
    (folder / "openlineage.yml").write_text(text)
    return folder / "openlineage.yml"


def check_what_arrived(rig):
    """A run's START, RUNNING and COMPLETE under a parent, then a job event and a dataset event."""
    keys = sorted(message.key() for message in rig.messages("events"))
    assert keys == [b"dataset:warehouse/recipes", b"job:bakery/slice", *[b"run:scheduler/nightly"] * 3]
    assert rig.ingest() == {"stored": 5}

    events = rig.query("SELECT kind, warnings FROM lineage.events ORDER BY kind")
    assert [each["kind"] for each in events] == ["dataset", "job", "run", "run", "run"]
    assert not any(each["warnings"] for each in events)
    assert rig.query(
        "SELECT run_id::text, job_name, state, parent_run_id::text, event_count,"
        " extract(epoch FROM duration)::int AS seconds FROM lineage.runs"
    ) == [
        {
            "run_id": run_id(1),
            "job_name": "bake",
            "state": "COMPLETE",
            "parent_run_id": run_id(2),
            "event_count": 3,
            "seconds": 120,
        }
    ]
    assert rig.query("SELECT name, row_count FROM lineage.run_outputs") == [
        {"name": "bread", "row_count": 12}
    ]
    edges = rig.query("SELECT job_name, direction, name FROM lineage.job_edges ORDER BY 1, 2")
    assert [tuple(each.values()) for each in edges] == [
        ("bake", "input", "flour"),
        ("bake", "output", "bread"),
        ("slice", "input", "bread"),
    ]
    assert rig.query("SELECT description FROM lineage.datasets WHERE name = 'recipes'") == [
        {"description": "Crème brûlée 🍮"}
    ]

    newest = max(rig.records("runs"), key=lambda record: record["event_count"])
    assert (newest["run_id"], newest["state"], newest["event_count"]) == (run_id(1), "COMPLETE", 3)
    assert len(rig.records("facets.run")) == 4
    assert sorted(record["name"] for record in rig.records("facets.input")) == ["bread", "flour"]
    (output,) = rig.records("facets.output")
    assert (output["name"], output["output_facets"]["outputStatistics"]["rowCount"]) == ("bread", 12)
    (described,) = rig.records("facets.dataset")
    assert described["facets"]["documentation"]["description"] == "Crème brûlée 🍮"
    assert rig.records("dead-letters") == []
