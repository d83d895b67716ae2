"""What holds for every route: bad parameters, a reader's role, and Postgres being away."""

import json
import random
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from ingester.http.api import marquez
from ingester.operations.grant import grant_access
from ingester.settings import Settings
from tests.http.api.marquez.support import asker, async_asker, examples, path
from tests.http.support import served
from tests.support.proxy import Proxy
from tests.support.servers import query
from tests.support.waiting import eventually

ODD = (
    *(
        "",
        " ",
        "-1",
        "0",
        "1.5",
        "2147483647",
        "2147483648",
        "9" * 30,
        "٣",
        "true",
        "null",
        "\0",
        "a\0b",
        "%",
        "_",
    ),
    *(
        "\\",
        "'",
        '"',
        "{a}",
        "../none",
        "é🍞",
        "x" * 3000,
        "0001-01-01",
        "9999-12-31T23:59:59-12:00",
        "2025-13-01",
    ),
    *("9999-12-31T23:59:59Z", "dataset:", "dataset::", "job:a", "job:a:.....", "datasetField:a:b", "run:a:b"),
    *("datasetField:" + ":" * 24, "dataset:" + "a:" * 100, "dataset:a:b#" + "0" * 8 + "-0000" * 4 + "0" * 8),
    *("00000000-0000-0000-0000-000000000000", "America", "/no/such/zone"),
)
RAW = ("%FF", "%ED%A0%80", "%", "%00", "%2F", "%2")  # sent as they are


@pytest.fixture(scope="module")
def requests(platform_server):
    return examples(asker(platform_server))


def test_each_route_has_an_example(requests):
    templates = {each.path.removeprefix("/api/v1").replace(":[^/]+", "") for each in marquez.routes()}
    assert requests.keys() == templates


def test_no_parameter_causes_a_server_error_and_a_400_names_one(platform_server, requests):
    dice, statuses = random.Random(12), set()
    for template, (parts, parameters) in requests.items():
        places = [at for at, each in enumerate(template.split("/")[1:]) if each.startswith("{")]
        for place in [*places, *parameters]:
            for odd in [*dice.sample(ODD, 5), *dice.sample(RAW, 1)]:
                value = "RAW" if odd in RAW else odd
                changed = [value if at == place else each for at, each in enumerate(parts)]
                asked = path(*changed, **parameters | ({} if place in places else {place: value}))
                status, body = platform_server.get(asked.replace("RAW", odd))
                statuses.add(status)
                assert status in (200, 400, 404), (asked[:200], odd[:50], body)
                if status == 400:
                    name = template.split("/")[place + 1].strip("{}") if place in places else place
                    assert json.loads(body)["message"].startswith(f"{name} "), (asked[:200], body)
    assert statuses == {200, 400, 404}


async def test_a_readers_role_gets_the_same_answers(postgres, platform_url, platform, requests, prefix):
    parts = urlsplit(platform_url)
    url = parts._replace(netloc=f"{prefix}:pw@{parts.hostname}:{parts.port}").geturl()
    query(postgres.url, f"""CREATE ROLE "{prefix}" LOGIN PASSWORD 'pw'""")
    try:
        await grant_access(Settings(database_url=platform_url), prefix)
        async with served(url, serve_timeout=60) as client:
            for route, parameters in requests.values():
                assert await async_asker(client)(*route, **parameters) == platform(*route, **parameters)
    finally:
        query(urlsplit(postgres.admin_url)._replace(path=parts.path).geturl(), f'DROP OWNED BY "{prefix}"')
        query(postgres.url, f'DROP ROLE "{prefix}"')


async def test_postgres_being_away_is_a_503_until_it_is_back(platform_url, requests, tmp_path):
    parts, file = urlsplit(platform_url), tmp_path / "url"

    def through(proxy):
        file.write_text(platform_url.replace(f":{parts.port}/", f":{proxy.port}/"))
        return closing(proxy)

    async def readiness_is(status):
        return (await client.get("/readyz")).status == status

    with through(Proxy(parts.port)) as proxy:
        async with served(None, database_url_file=file, check_interval=0.05) as client:
            ask = async_asker(client)
            await ask("namespaces")
            proxy.close()
            for route, parameters in requests.values():
                assert (await ask(*route, **parameters, status=503))[
                    "message"
                ] == "the database is unavailable"
            await eventually(lambda: readiness_is(503), "the server to be unready")
            assert (await client.get("/healthz")).status == 200
            with through(Proxy(parts.port)):
                await eventually(lambda: readiness_is(200), "the server to be ready")
                await ask("namespaces")
