"""Asks `/api/v2` about the platform."""

from ingester.http.api.v2 import ENDPOINTS

EVER = "2020-01-01"
CONTACTS = {"namespace": "postgres://localhost:5432", "name": "shop.analytics.contacts"}
ORDERS = {"namespace": "file:/lake/warehouse", "name": "dw.orders"}
NIGHTLY = {"namespace": "airflow-prod", "name": "nightly"}
FAILED_MODEL = "01a2ad28-9824-71d0-ae27-f723565db179"  # it should have written CONTACTS
FAILED_TEST = "01a2ad28-9b05-77c0-82f0-3ff61533e954"
INCIDENT = "79af507e-2efb-bb2d-fff7-67593abad87c"  # of FAILED_MODEL


async def get(client, path, status=200, headers=None, **parameters):
    answer = await client.get(f"/api/v2/{path.removeprefix('/api/v2/')}", params=parameters, headers=headers)
    assert answer.status == status, (path, parameters, await answer.text())
    return await answer.json()


async def pages(client, path, **parameters):
    found = [await get(client, path, **parameters)]
    while found[-1]["next"]:
        found.append(await get(client, path, cursor=found[-1]["next"], **parameters))
    return found


def examples():
    """Each endpoint, and parameters that get a full answer from it."""
    for endpoint in ENDPOINTS:
        values = {"q": "orders", "run_id": FAILED_TEST, **(NIGHTLY if "/job" in endpoint.path else ORDERS)}
        values |= {"since": EVER, "incident_id": INCIDENT}
        yield endpoint, {name: values[name] for name in endpoint.parameters if name in values}


def lists(parameter):
    """The examples that take it, less one: no column of the platform has a tag."""
    return [
        each for each in examples() if parameter in each[0].parameters and each[0].name != "inherited_tags"
    ]


def address(endpoint, values):
    """The path, and the query's parameters."""
    query = {name: each for name, each in values.items() if not endpoint.is_in_path(name)}
    return endpoint.path.format_map(values), query
