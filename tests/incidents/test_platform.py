"""The open incidents are the failures that stand, and the removal of `phone`."""

from random import Random

import pytest

from tests import platform
from tests.incidents.support import hear
from tests.store.relations.build import ask
from tests.store.relations.respell import apply


@pytest.mark.parametrize("has_rules", [False, True])
async def test_they_are_the_truth(store, has_rules):
    events = platform.events()
    Random(has_rules).shuffle(events)
    for start in range(0, len(events), 50):
        await store.write(*events[start : start + 50])
    if has_rules:
        await apply(store, platform.NAMES.read_text())
    await hear(store)

    phone, contacts, risk, test = await store.rows(
        "SELECT * FROM lineage.incidents WHERE closed_at IS NULL ORDER BY kind, name"
    )
    assert (phone["kind"], phone["name"]) == ("column_removed", "shop.landing.orders")
    assert "column phone" in phone["message"]
    assert (contacts["name"], contacts["cause_incident_id"]) == ("model.shop.contacts", phone["incident_id"])
    assert (risk["kind"], risk["name"].split(".")[0]) == ("failed", "risk")
    assert (test["kind"], test["name"].split(".")[-1]) == ("test_failed", "customer_value")

    affected = """SELECT split_part(name, '.', -1) FROM lineage.incident_datasets
                  WHERE incident_id = $1 ORDER BY depth"""
    assert await ask(store, affected, contacts["incident_id"]) == ["contacts", "call_list"]
