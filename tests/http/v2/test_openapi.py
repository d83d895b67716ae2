"""The OpenAPI document and the manual, against the routes and their real answers."""

import random
import re
from pathlib import Path
from urllib.parse import quote

import pytest
from jsonschema import Draft202012Validator
from yarl import URL

from ingester.http.api.v2 import ENDPOINTS
from tests.http.v2.support import CONTACTS, EVER, FAILED_MODEL, ORDERS, address, examples, get

PAGE = Path(__file__).parents[3] / "docs" / "reference" / "api.md"
ODD = [
    *("", " ", "0", "-1", "1", "2147483648", "9" * 30, "1.5", "1e3", "٣", "true", "TRUE", "null", "both"),
    *("0001-01-01", "0001-01-01T00:00+23:00", "9999-12-31T23:59:59.999999", "2026-02-30", "infinity"),
    *("%", "_", "\\", "'; --", "{a}", "*", "\0", "a\nb", "é🍞", "x" * 3000, "://", "W10", "WzEsIiJd"),
    *(b"\xff\xfe", b"\xed\xa0\x80", FAILED_MODEL, *CONTACTS.values(), "phone"),
]


@pytest.fixture
async def document(client):
    found = await get(client, "openapi.json")
    for name, schema in found["components"]["schemas"].items():  # so that an unlisted property fails
        Draft202012Validator.check_schema(schema)
        schema["additionalProperties"] = name == "Error"
    return found


def check(document, path, status, body):
    response = document["paths"][path]["get"]["responses"][str(status)]
    if "$ref" in response:
        response = document["components"]["responses"][response["$ref"].rpartition("/")[2]]
    schema = response["content"]["application/json"]["schema"] | {"components": document["components"]}
    Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER).validate(body)


async def test_it_lists_the_routes_that_are_served(client, document):
    served = {each.resource.canonical for each in client.app.router.routes()}
    assert {each for each in served if each.startswith("/api/v2/")} == {
        *document["paths"],
        "/api/v2/openapi.json",
    }
    for path in document["paths"]:
        assert (await client.post(path.format(run_id=FAILED_MODEL, incident_id=FAILED_MODEL))).status == 405


async def test_real_answers_fit_it(client, document):
    for endpoint, values in examples():
        path, query = address(endpoint, values)
        body = await get(client, path, **query)
        assert body.get("items", True) or path.endswith("inherited-tags"), path  # no column here has a tag
        check(document, endpoint.path, 200, body)
    check(document, "/api/v2/lineage", 200, await get(client, "lineage", **ORDERS, field="phone"))
    tested = await get(client, "dataset", **CONTACTS | {"name": "shop.analytics.customer_value"})
    assert tested["tests"]
    check(document, "/api/v2/dataset", 200, tested)


async def test_parameters_are_as_it_says(client, document):
    for endpoint, values in examples():
        path, query = address(endpoint, values)
        usual = await get(client, path, **query)
        listed = [
            each for each in document["paths"][endpoint.path]["get"]["parameters"] if each["in"] == "query"
        ]
        defaults = {each["name"]: each["schema"]["default"] for each in listed if "default" in each["schema"]}
        if defaults:
            assert await get(client, path, **query, **{k: str(v) for k, v in defaults.items()}) == usual
        most = {each["name"]: each["schema"]["maximum"] for each in listed if "maximum" in each["schema"]}
        await get(client, path, **query, **most)
        for each in listed:
            name, schema = each["name"], each["schema"]
            wrong = [""] if each["required"] else []
            wrong += [schema["minimum"] - 1, schema["maximum"] + 1] if "maximum" in schema else []
            wrong += ["soon"] if schema != {"type": "string"} or name == "cursor" else ["\0"]
            for value in wrong:
                assert (await get(client, path, 400, **query | {name: value}))["message"].startswith(name)
        assert "'asof' is not" in (await get(client, path, 400, **query, asof=EVER))["message"]
    assert (await client.get("/api/v2/search?q=a&q=b")).status == 400


async def test_odd_parameters_get_an_answer_that_it_describes(client, document):
    chance, statuses = random.Random(12), set()
    for endpoint, values in [each for each in examples() if each[0].parameters] * 25:
        odd = {
            name: chance.choice(ODD)
            for name in chance.choices([*endpoint.parameters], k=chance.randint(1, 2))
        }
        path, query = address(endpoint, {k: quote(v, safe="") for k, v in (values | odd).items()})
        url = URL(f"{path}?{'&'.join(f'{name}={each}' for name, each in query.items())}", encoded=True)
        answer = await client.session.get(client.make_url("").join(url))
        assert answer.status in (200, 400, 404), url
        check(document, endpoint.path, answer.status, await answer.json())
        statuses.add(answer.status)
    assert statuses == {200, 400, 404}


def test_the_manual_lists_each_route_with_its_parameters():
    rows = re.findall(r"^\| `(/[^`]+)` \|([^|]*)\|", PAGE.read_text(), re.MULTILINE)
    assert {f"/api/v2{path}": set(re.findall(r"`(\w+)`", names)) for path, names in rows} == {
        each.path: {name for name in each.parameters if not each.is_in_path(name)} for each in ENDPOINTS
    }
