"""Finds the public interface of a source tree, by running it on real servers."""

import json
import subprocess
import sys
from pathlib import Path
from random import Random

from tests.support.events import at, dataset, dataset_event, facet, run_event, run_id
from tests.support.rig import environment_with
from tests.support.servers import query
from tests.support.waiting import wait_until

HERE = Path(__file__).parent
SERVERS = ("gateway", "serve")

_FACETS = {"notes": facet(text="fresh")}
_RUN_FACETS = {
    "parent": facet(run={"runId": run_id(2)}, job={"namespace": "bakery", "name": "day"}),
    "nominalTime": facet(nominalStartTime=at(0), nominalEndTime=at(9)),
    "errorMessage": facet(message="burnt", programmingLanguage="python"),
}
_MESSAGES = [
    run_event("START", time=at(0), run_facets=_RUN_FACETS, inputs=[dataset("flour", inputFacets=_FACETS)]),
    run_event(
        "FAIL",
        time=at(5),
        job_facets={"jobType": facet(processingType="BATCH", integration="SPARK", jobType="JOB")},
        outputs=[dataset("loaves", outputFacets=_FACETS)],
    ),
    dataset_event(dataset("oven", facets=_FACETS)),
    dataset_event(dataset("truncated", facets={"notes": facet(text=Random(0).randbytes(9000).hex())})),
    b"[{}]",
]


def observe(root, rig, folder):
    """See `compare` for what the shape of the result means."""
    rig.produce(*_MESSAGES, key=b"as sent")
    seen = {"run": _probe(root, rig, folder, "run", "--until-idle", "--topic-max-bytes", "8192")}
    commands = seen["run"]["commands"]
    seen |= {name: _probe(root, rig, folder, name) for name in SERVERS if f"ingester {name}" in commands}
    avro = {path.stem: json.loads(path.read_text()) for path in root.glob("schemas/avro/*.avsc")}
    return {
        "commands": commands,
        "settings": _accepted(seen["run"]["settings"]),
        "topologies": dict.fromkeys(path.stem for path in root.glob("topologies/*.toml")),
        "topics": _topics(rig),
        "avro": {name: _avro_shape(schema) for name, schema in avro.items()},
        **schema_lineage(rig.database_url),
        "routes": {name: each["routes"] for name, each in seen.items()},
        "metrics": {
            name: metric for each in reversed(seen.values()) for name, metric in each["metrics"].items()
        },
        "chart": _accepted(json.loads((root / "helm/values.schema.json").read_text())),
    }


def schema_lineage(database_url):
    found = {"relations": {}, "functions": {}}
    for section, name, arguments, columns in query(database_url, (HERE / "catalogue.sql").read_text()):
        shape = columns if arguments is None else {"arguments": arguments, "returns": columns}
        found[section][name] = "ambiguous between overloads" if name in found[section] else shape
    return found


def _probe(root, rig, folder, *arguments):
    """A server is stopped once it listens."""
    out, log = folder / f"{arguments[0]}.json", folder / f"{arguments[0]}.log"
    command = [sys.executable, "-P", HERE / "probe.py", out, *arguments]
    environment = environment_with(**rig.defaults) | {"PYTHONPATH": str(root)}
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environment, cwd=root, stderr=output)
    try:
        if arguments[0] in SERVERS:
            wait_until(lambda: "Listening" in log.read_text() or process.poll() is not None, "the server")
            process.terminate()
        assert process.wait(200) == 0, log.read_text()
    finally:
        process.kill()
    found = json.loads(out.read_text())
    assert Path(found["package"]).is_relative_to(root)
    return found


def _topics(rig):
    """For each key, the last record's headers and the types of its fields."""
    names = rig.admin.client.list_topics(timeout=60).topics
    topics = {name.removeprefix(rig.topic("")): {} for name in names if name.startswith(rig.topic(""))}
    for suffix in topics.keys() - {"events"}:
        for message in rig.messages(suffix):
            fields = json.loads(message.value())
            topics[suffix][message.key().decode()] = {
                "headers": dict.fromkeys(name for name, _ in message.headers() or ()),
                "fields": {
                    name: None if each is None else type(each).__name__ for name, each in fields.items()
                },
            }
    return topics


def _accepted(schema, root=None):
    """The properties, types and choices that a JSON Schema takes."""
    root = root or schema
    if reference := schema.get("$ref"):
        _, section, name = reference.split("/")
        return _accepted(root[section][name], root)
    types = schema.get("type", [])
    found = dict.fromkeys(f"<{each}>" for each in ([types] if isinstance(types, str) else types))
    found |= dict.fromkeys(f"={each}" for each in schema.get("enum", ()))
    for each in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        found |= _accepted(each, root)
    patterned = schema.get("patternProperties", {}).values()
    for inner in (schema.get("items"), schema.get("additionalProperties"), *patterned):
        if isinstance(inner, dict):
            found["*"] = _accepted(inner, root)
    return found | {name: _accepted(each, root) for name, each in schema.get("properties", {}).items()}


def _avro_shape(schema):
    if isinstance(schema, list):
        return [_avro_shape(each) for each in schema]
    if isinstance(schema, dict):
        return {key: _avro_shape(each) for key, each in schema.items() if key != "doc"}
    return schema
