import json

from tests.cli.queries.support import feeds, invoke, output
from tests.support.events import dataset, dataset_event, facet


def found(store, *arguments):
    matches = json.loads(output(store, "search", *arguments, "--json"))
    return [(each["kind"], each["field"] or each["name"]) for each in matches]


async def test_the_best_come_first_and_can_be_narrowed(store, database_url):
    schema = facet(fields=[{"name": "orders", "type": "int"}])
    await store.write(feeds("db.orders", dataset("totals", facets={"schema": schema}), "sum_orders"))
    everything = [("column", "orders"), ("dataset", "db.orders"), ("job", "sum_orders")]
    assert found(store, "ORDERS") == everything
    assert found(store, "orders", "--limit", "2") == everything[:2]
    for each in everything:
        assert found(store, "orders", "--kind", each[0], "--limit", "1") == [each]
    assert "totals.orders" in output(store, "search", "orders")
    assert "There are more" in invoke(database_url, "search", "orders", "--limit", "2").stderr
    assert invoke(database_url, "search", "orders", "--limit", "3").stderr == ""
    assert found(store, "%") == found(store, "' OR true --") == found(store, "") == []
    assert output(store, "search", "zzz") == "Nothing matches.\n"


async def test_a_description_is_cut_to_the_match_and_stays_text(store):
    about = facet(description=f"{'Before. ' * 50}\x1b[2J[red]needle\n{'After. ' * 50}")
    await store.write(dataset_event(dataset("[/b]\x07", facets={"documentation": about})))
    shown = output(store, "search", "needle")
    assert "\\x1b[2J[red]needle" in shown
    assert "[/b]\\x07" in shown
    assert len(shown) < 800
    assert shown.replace("\n", "").isprintable()
