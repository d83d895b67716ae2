"""Facets checked against a folder of JSON Schemas."""

import json
import socket

import pytest

from ingester.observability.errors import UserError
from tests.parsing.reading import accepted, corpus, parser, refusal
from tests.support.events import dataset, facet, run_event

OVEN = "https://example.com/schemas/Oven.json"
FILES = {
    "Oven.json": {
        "$id": OVEN,
        "$defs": {
            "Oven": {
                "required": ["heat"],
                "properties": {"heat": {"$ref": "Units.json#/$defs/degrees"}, "token": {"minLength": 3}},
            }
        },
    },
    "more/Units.json": {
        "$id": "https://example.com/schemas/Units.json",
        "$defs": {"degrees": {"type": "number", "maximum": 300.5}},
    },
    "more/cold.json": {"maximum": 200},
    "..data/Oven.json": {"$id": OVEN},
}


def write(folder, files):
    for name, schema in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(schema if isinstance(schema, str) else json.dumps(schema))
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("schemas"), FILES)


def baked(url, **fields):
    return run_event(outputs=[dataset("a"), dataset("b", facets={"oven": facet(_schemaURL=url, **fields)})])


@pytest.mark.parametrize("url", [f"{OVEN}#/$defs/Oven", OVEN, "https://anywhere.example/cold/../Rack.json"])
def test_lenient_warns_and_strict_refuses(tmp_path, url):
    folder = write(tmp_path, FILES | {"Rack.json": {"properties": {"heat": {"$ref": "more/cold.json"}}}})

    assert accepted(baked(url, heat=180.5), facet_schemas=folder, validation="strict").warnings == []
    assert accepted(baked(url, heat=300.6), facet_schemas=folder).warnings == ["facet_schema"]
    assert refusal(baked(url, heat=300.6), facet_schemas=folder, validation="strict") == (
        "invalid_facet",
        "$.outputs[1].facets.oven.heat breaks the rule 'maximum'",
    )


@pytest.mark.parametrize(
    "sent",
    [
        baked("https://example.com/other/Oven.json"),
        baked(f"{OVEN}#/$defs/Unknown"),
        baked(OVEN, _deleted=True),
    ],
)
def test_an_unknown_schema_or_a_deletion_is_not_checked(folder, sent):
    assert accepted(sent, facet_schemas=folder).warnings == []


def test_the_masked_facet_is_what_is_checked(folder):
    assert accepted(baked(OVEN, heat=1, token="a"), facet_schemas=folder).warnings == ["masked"]


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({}, "is not a folder with"),
        ({"a.json": "{"}, "a.json is not a usable schema"),
        ({"a.json": []}, "a.json does not hold an object"),
        ({"a.json": {"$defs": 7}}, "a.json is not a usable schema"),
        ({"a.json": {"$ref": "#/$defs/absent"}}, "absent"),
        ({"a.json": {"$ref": "b.json"}}, "b.json"),
        ({"a.json": {"pattern": "(?=a)"}}, "a.json is not a usable schema"),
        ({"a.json": {"$id": OVEN}, "b.json": {"$id": OVEN}}, "b.json is the second schema"),
    ],
)
def test_a_bad_folder_is_a_clear_error_at_start(tmp_path, files, problem):
    with pytest.raises(UserError, match=f"INGESTER_FACET_SCHEMAS.*{problem}"):
        parser(facet_schemas=write(tmp_path, files))


@pytest.mark.timeout(20)
@pytest.mark.parametrize("keyword", ["$ref", "$schema"])
def test_nothing_outside_the_folder_is_read(tmp_path, folder, keyword):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.json"

        assert accepted(baked(url), facet_schemas=folder).warnings == []
        for outside in (url, (folder / "more/cold.json").as_uri()):
            with pytest.raises(UserError):
                parser(facet_schemas=write(tmp_path, {"a.json": {keyword: outside}}))

        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_the_official_schemas(test_data):
    folder = test_data / "spec"
    url = json.loads((folder / "facets/SQLJobFacet.json").read_bytes())["$id"] + "#/$defs/SQLJobFacet"

    assert accepted(baked(url, query="SELECT 1"), facet_schemas=folder).warnings == []
    assert refusal(baked(url), facet_schemas=folder, validation="strict")[1].endswith("oven.query is missing")
    assert all(accepted(line, facet_schemas=folder).id == accepted(line).id for line in corpus(test_data))
    with pytest.raises(UserError, match=r"OpenLineage\.json"):
        parser(facet_schemas=folder / "facets")
