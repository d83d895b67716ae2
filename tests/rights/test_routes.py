"""No route of `ingester serve` tells a limited reader anything of the other namespaces."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from yarl import URL

from ingester.http.tokens import add_token
from ingester.operations.grant import grant_access
from ingester.store.migrations import migrate
from tests.annotations.support import annotate
from tests.http.support import served
from tests.rights.planted import DECOY, MARKER, READABLE, RULES, annotations, hidden_run, planted
from tests.store.relations.respell import apply
from tests.support.events import run_id
from tests.support.waiting import eventually

VAULT = f"vault-{MARKER}"
# A kind, a namespace, a name and a run. The first of each kind has every side door.
VISIBLE = [
    ("dataset", "warehouse", "door", run_id(910)),
    ("dataset", "warehouse", "a", run_id(911)),
    ("job", "bakery", "bake", run_id(910)),
]
HIDDEN = [
    ("dataset", VAULT, f"table-{MARKER}", hidden_run(900)),
    ("job", VAULT, f"job-{MARKER}", hidden_run(903)),
]
NO_LINEAGE = ("/metrics", "/healthz", "/readyz", "/static/")


def parameters(kind, namespace, name, run, version):
    """All that any route takes. One that needs another never answers 200, which fails the test."""
    return {
        "namespace": namespace,
        "source": namespace,
        "name": name,
        kind: name,
        "q": name,
        "id": run,
        "runId": run,
        "run_id": run,
        "incident_id": run,
        "version": version,
        "nodeId": f"{kind}:{namespace}:{name}",
        "since": "2000-01-01",
        "depth": "5",
        "type": "run",
        "period": "DAY",
        "withDownstream": "true",
        "old": "true",
        "whole": "true",
    }


async def answer(client, token, route, values):
    """Leaves out each parameter that the route refuses."""
    path = re.sub(r"{(\w+)}", lambda found: quote(values.get(found[1], "none"), safe=""), route)
    query = {name: value for name, value in values.items() if f"{{{name}}}" not in route}
    while True:
        url = URL(path, encoded=True).with_query(query)
        response = await client.get(url, headers={"Authorization": f"Bearer {token}"}, allow_redirects=False)
        text = f"{response.headers.get('Location')} {await response.text()}"
        refused = [
            name
            for name in query
            if re.search(rf"\b{name}( must|\W+is not a parameter)", text, re.IGNORECASE)
        ]
        if response.status != 400 or not refused:
            return response.status, text
        del query[refused[0]]


async def test_no_route_shows_the_marker_and_hidden_is_as_missing(store, database_url, tmp_path):
    yesterday = (datetime.now(UTC) - timedelta(days=1)).date().isoformat()
    await store.write(*(each | {"eventTime": yesterday + each["eventTime"][10:]} for each in planted(3)))
    await apply(store, RULES)
    await annotate(store, annotations([f"table-{MARKER}"]))
    file = tmp_path / "tokens.toml"
    limited, everything = (add_token(file, "ana", read=each) for each in (READABLE, ["*"]))
    event = str(await store.value("SELECT event_id FROM lineage.events WHERE run_id = $1", run_id(910)))
    incidents = {
        row["name"]: dict.fromkeys(("id", "incident_id"), str(row["incident_id"]))
        for row in await store.rows("SELECT name, incident_id FROM lineage.incidents ORDER BY closed_at")
    }

    async with served(database_url, serve_tokens_file=file) as client:
        routes = {each.resource.canonical for each in client.app.router.routes() if each.method == "GET"}
        marked, unanswered = set(), {route for route in routes if not route.startswith(NO_LINEAGE)}
        for route in sorted(unanswered):
            for subject in VISIBLE:
                values = parameters(*subject, event) | ({"id": event} if route == "/event" else {})
                values |= incidents["sweep"] if "/incident" in route else {}
                if route.endswith("/{version}"):
                    _, listed = await answer(client, limited, route.removesuffix("/{version}"), values)
                    values["version"] = [*re.findall(r'"version": ?"([^"]+)"', listed), event][0]
                status, text = await answer(client, limited, route, values)
                assert status < 500 and MARKER not in text, (route, subject, text)
                unanswered -= {route} if status < 400 else set()
                if route not in marked and MARKER in (await answer(client, everything, route, values))[1]:
                    marked.add(route)
            for subject in HIDDEN:
                values = parameters(*subject, subject[-1])
                status, text = await answer(client, limited, route, values)
                missing = {name: value.replace(MARKER, DECOY) for name, value in values.items()}
                expected_status, expected = await answer(client, limited, route, missing)
                assert status == expected_status, (route, subject)
                assert timeless(text.replace(MARKER, DECOY)) == timeless(expected), (route, subject)
        for route in (
            "/incident",
            "/api/v2/incidents/{incident_id}",
            "/api/v2/incidents/{incident_id}/datasets",
        ):
            hidden = incidents[f"job-{MARKER}"]
            assert (await answer(client, everything, route, hidden))[0] == 200
            unknown = await answer(client, limited, route, dict.fromkeys(hidden, run_id(1)))
            assert await answer(client, limited, route, hidden) == unknown and unknown[0] == 404
        for label in ("tag=pii", f"tag=a={MARKER}", f"owner={MARKER}", "owner=ann"):
            values = dict([label.split("=", 1)], namespace="warehouse", name="door", depth="50")
            status, text = await answer(client, limited, "/graph", values)
            assert status == 200 and "vault" not in text, label
            assert (MARKER in label) == ("0 datasets here" in text) or label == "tag=pii"
    assert unanswered == set()
    assert len(marked) >= 15  # or the test would pass by finding nothing


def timeless(text):
    return re.sub(r"\d\d:\d\d(:\d\d(\.\d+)?)?", "", text)


async def test_a_server_that_can_only_read_is_ready_once_the_database_is_migrated(store, new_role):
    name, url = new_role()
    await grant_access(store.settings, name, namespaces=["warehouse"])
    await store.connection.execute("UPDATE store.migrations SET routines = '{other}'")
    async with served(url, check_interval=0.05) as client:

        async def answers(status):
            return (await client.get("/readyz")).status == status

        await eventually(lambda: answers(503), "the old routines to be noticed")
        await migrate(store.connection)
        await eventually(lambda: answers(200), "serve to be ready")
