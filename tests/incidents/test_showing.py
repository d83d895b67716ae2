"""The command, the API and the page list the same incidents, and none gives a false all-clear."""

import json

import pytest

from ingester.http.page import addresses
from ingester.http.page.addresses import View
from ingester.projector.incidents.clock import note_watermarks
from tests import platform
from tests.cli.queries.support import HOSTILE, invoke, output, refusal
from tests.http.support import served
from tests.http.test_awkward_sites import failing, page, shaped, turned
from tests.http.v2.support import get, pages
from tests.incidents.support import DAY, HOUR, hear, live
from tests.store.relations.build import ask, copy, mention, table
from tests.support.events import facet, run_id


@pytest.fixture
async def client(shared, store):
    async with served(shared.url, serve_timeout=60) as client:
        yield client


def command(store, *arguments):
    return invoke(store.settings.database_url.get_secret_value(), *arguments)


def listed(store, *arguments):
    return json.loads(output(store, "incidents", "--json", *arguments))


def names(incidents):
    return [each["name"] for each in incidents]


def owned(name, owner):
    return table(name, ownership={"owners": [{"name": owner}]})


def broken(number, readers):
    """A job that has worked, and fails; and the datasets below it."""
    job, top, first = f"load{number}", f"top{number}", 1000 * number
    return [
        copy("", [top], first + 1, 0, job=job),
        copy([top], [f"mart{number}.{n}" for n in range(readers)], first + 2, 1, job=f"spread{number}"),
        copy("", [top], first + 3, 2, job=job, **failing("no flour")),
    ]


async def test_the_widest_effect_comes_first_on_every_page_whatever_was_fixed_since(store, client):
    sizes = [*range(24), 61]
    fixed = [
        copy("", [f"t{n}"], 100_000 + 2 * n + well, 10 + well, "COMPLETE" if well else "FAIL", f"j{n}")
        for n in range(45)
        for well in (0, 1)
    ]
    await live(store, *(event for size in sizes for event in broken(size, size)), *fixed)
    expected = [f"load{size}" for size in reversed(sizes)]

    whole = listed(store)
    assert names(whole["incidents"]) == expected and whole["doubts"] == []
    assert [each["affected_count"] for each in whole["incidents"]] == [1 + size for size in reversed(sizes)]
    cut = listed(store, "--limit", "2")
    assert (names(cut["incidents"]), cut["open"], cut["truncated"]) == (expected[:2], 25, True)
    assert len(listed(store, "--all", "--limit", "70")["incidents"]) == 70
    answered = [item for each in await pages(client, "incidents", limit=7) for item in each["items"]]
    assert [each["affected"] for each in answered] == [each["affected"] for each in whole["incidents"]]
    closed = [item for each in await pages(client, "incidents", closed="true") for item in each["items"]]
    assert sorted(names(closed)) == sorted(f"j{n}" for n in range(45))

    def shown(cards, start):
        return [link for card in cards for link in card.links if link.startswith(start)]

    assert shown(await turned(client, "./", "page"), "load") == expected
    assert sorted(shown(await turned(client, "./?closed=true", "page"), "j")) == sorted(names(closed))
    assert len(set(shown(await turned(client, "changes", "failures"), ("load", "j")))) == 70

    widest = whole["incidents"][0]["incident_id"]
    everything = names(json.loads(output(store, "incidents", "show", widest, "--json"))["affected"])
    assert everything[0] == "top61" and len(set(everything)) == 62
    assert shown(await turned(client, f"incidents/{widest}", "affected"), ("top", "mart")) == everything
    paged = await pages(client, f"incidents/{widest}/datasets")
    assert names(item for each in paged for item in each["items"]) == everything
    assert "and 52 more" in output(store, "incidents") and "and 56 more" in (await page(client, "")).text


async def test_counts_agree_with_lists_for_more_incidents_than_one_walk_serves(store):
    tops = [f"top{n}" for n in range(260)]
    await store.write(
        *(event for n in range(260) for event in broken(n, n % 3)),
        copy(tops[::2], [owned("hub", "ana")], 900_000, 1, job="join"),
        copy(["hub", "loop"], ["loop", "end"], 900_001, 1, job="merge"),
    )
    counted = await ask(store, "SELECT * FROM lineage.incident_effects(with_owners => true) ORDER BY 1")
    assert len(counted) == 260
    assert counted == await ask(
        store,
        """SELECT incident_id, count(*), array_remove(array_agg(DISTINCT owners[1]), NULL)
           FROM lineage.incident_datasets GROUP BY 1 ORDER BY 1""",
    )
    affecting = await ask(store, "SELECT * FROM lineage.incidents_affecting('warehouse', 'end') ORDER BY 1")
    assert affecting == [id for id, _, owners in counted if owners] and len(affecting) == 130


async def test_a_dataset_has_its_own_incidents_and_those_that_list_it(store, client):
    await store.write(*platform.events())
    listing = await ask(
        store, "SELECT namespace, name, incident_id FROM lineage.incident_datasets ORDER BY 1, 2, 3"
    )
    assert len(listing) == 7
    landing = await page(client, addresses.dataset("postgres://localhost:5432", "shop.landing.orders"))
    assert "Column removed shop.landing.orders" in landing.card("incidents").text
    assert listing == await ask(
        store,
        """SELECT DISTINCT canonical_namespace, canonical_name, incident_id
           FROM lineage.datasets, lineage.incidents_affecting(namespace, name) ORDER BY 1, 2, 3""",
    )


async def test_home_keeps_what_matters_behind_heartbeats_and_new_columns(store, client):
    trace = "Traceback (most recent call last):\n" + '  File "a.py", line 1\n    f()\n' * 90
    read = table(
        "calls", columnLineage={"fields": {"phone": {"inputFields": [mention("crm", field="phone")]}}}
    )
    stream = {"jobType": facet(processingType="STREAMING", integration="FLINK", jobType="JOB")}
    await live(
        store,
        *(copy("", [shaped("crm", "id", "phone")], 1, 0, job="crm"), copy(["crm"], [read], 2, 1, job="call")),
        copy("", [shaped("crm", "id")], 3, 2, job="crm"),
        *(copy("", [shaped("wide", *map(str, range(n)))], 10 + n, 3 + n // 2, job="widen") for n in (1, 31)),
        *(copy("", "b", 4, 0), copy("", "b", 5, 1, **failing(f"{trace}\x1b[31mKeyError: 'rye'\x1b[0m"))),
        *(copy("", "s", 6, 20 + n // 10, "RUNNING", "flow", job_facets=stream, beat=n) for n in range(300)),
    )
    home = await page(client, "")
    assert "Failed: KeyError: 'rye'" in home.text and "[31m" not in home.text
    assert home.card("columns").text.startswith(
        "Schema changes Removed phone int crm in warehouse · by the run"
    )
    assert home.card("written").links[:3] == ["s", "wide", "crm"]
    assert sum(card.text.count("Added") for card in await turned(client, "changes", "columns")) == 30


async def test_an_acknowledged_incident_goes_last_and_stays_open(store, client):
    await live(store, *broken(1, 1), *broken(2, 2))
    wide = listed(store)["incidents"][0]["incident_id"]
    assert "no incident" in refusal(store, "incidents", "ack", wide, run_id(1))
    assert "options go after `ack`" in refusal(
        store, "incidents", "--database-url", "postgresql:///x", "ack", wide
    )
    assert names(listed(store)["incidents"]) == ["load2", "load1"]

    assert output(store, "incidents", "ack", wide) == f"{wide} is acknowledged.\n"
    after = listed(store)["incidents"]
    assert names(after) == ["load1", "load2"] and after[1]["acknowledged_at"]
    output(store, "incidents", "ack", wide)
    assert listed(store)["incidents"] == after
    assert names((await get(client, "incidents"))["items"]) == names(after)
    assert "load2 Acknowledged" in (await page(client, "")).text
    assert command(store, "incidents", "--check").exit_code == 1

    output(store, "incidents", "ack", "--undo", wide)
    assert names(listed(store)["incidents"]) == ["load2", "load1"]
    await live(store, copy("", ["top2"], 9, 9, job="load2"))
    assert "has closed already" in output(store, "incidents", "ack", wide)
    assert "Closed 4 Mar 2025, 10:09:00 UTC" in (await page(client, f"incidents/{wide}")).text


async def test_an_owner_sees_what_affects_their_data_and_a_mistyped_one_gets_no_all_clear(store, client):
    await live(
        store,
        *(*broken(1, 1), *broken(2, 2)),
        copy(["mart1.0"], [owned("report", "Ana")], 5, 1, job="report"),
        copy("", [owned("apart", "bo")], 6, 1, job="apart"),
    )
    assert names(listed(store, "--owner", "ana")["incidents"]) == ["load1"]
    for most in ("0", "1", "9"):
        assert listed(store, "--owner", "ana", "--max-affected", most)["incidents"][0]["affected_owners"] == [
            "Ana"
        ]
    assert names((await get(client, "incidents", owner="ANA"))["items"]) == ["load1"]
    assert [
        command(store, "incidents", "--check", "--owner", o).exit_code for o in ("ana", "bo", "an", "")
    ] == [1, 0, 3, 2]
    assert "None, but no event has come lately" in (await page(client, "?owner=bo")).text
    assert "The newest event is from 2025-03-04" in command(store, "incidents", "--owner", "bo").stderr
    mistyped = (await page(client, "?owner=an")).text
    assert "Check the owner's name" in mistyped and "No incident is open" not in mistyped


_AN_HOUR_AGO = "now() - interval '1 hour'"
TROUBLES = {
    "no_worker": f"UPDATE store.watermarks SET checked_at = {_AN_HOUR_AGO}, heard_until = {_AN_HOUR_AGO}",
    "lag": f"UPDATE store.watermarks SET heard_until = {_AN_HOUR_AGO}, lag = 1234",
    "backlog": f"UPDATE store.queue SET queued_at = {_AN_HOUR_AGO}",
    "gaps": """INSERT INTO store.gaps (consumer_group, kafka_topic, kafka_partition, topic_id, reason,
               first_offset, end_offset) VALUES ('g', 'events', 3, 'x', 'retention', 10, 17)""",
}


@pytest.mark.parametrize("reason", TROUBLES)
async def test_no_all_clear_is_given_while_an_incident_could_be_missing(store, client, clock, reason):
    await live(store, *clock.run("a", "b", 30))
    assert "No incident is open" in (await page(client, "")).text
    assert "Up to date" in (await page(client, "ingestion")).text
    assert output(store, "incidents", "--check").startswith("No incident is open, as of 2")
    assert command(store, "failures", "--check").exit_code == 0

    await store.write_facts(*clock.run("a", "b", 5, "FAIL"))
    await store.connection.execute(TROUBLES[reason])
    answer = await get(client, "incidents")
    (doubt,) = answer["doubts"]
    assert (answer["items"], doubt["reason"]) == ([], reason)
    assert (await get(client, "ingestion"))["doubts"] == listed(store)["doubts"] == [doubt]
    home, view = [(await page(client, each)).text for each in ("", "ingestion")]
    assert doubt["message"] in home and "No incident is open" not in home
    assert doubt["message"] in view and "Up to date" not in view
    detail = {
        "no_worker": "from 1 hour ago",
        "lag": "1,234 messages",
        "backlog": "Delay 1 h",
        "gaps": "events[3]",
    }
    assert detail[reason] in view
    for name in ("incidents", "failures"):
        result = command(store, name, "--check")
        assert (result.exit_code, command(store, name).exit_code) == (3, 0)
        assert doubt["message"] in result.stderr
    assert output(store, "incidents").startswith("Cannot tell")


async def test_a_database_that_no_worker_has_used_or_one_silent_topic_is_no_all_clear(store, client):
    assert "No worker has been heard from yet" in (await page(client, "")).text
    assert command(store, "incidents", "--check").exit_code == 3
    await note_watermarks(store.connection, {"one": 0, "other": None})
    assert [each["reason"] for each in listed(store)["doubts"]] == ["lag"]


async def test_failures_exits_1_only_when_asked_and_knows_of_one_before_its_window(store, clock):
    await live(store, *clock.run("a", "b", 12 * DAY), *clock.run("a", "b", 11 * DAY, "FAIL"))
    quiet = command(store, "failures")
    assert quiet.exit_code == 0 and "1 incident of earlier failures is open" in quiet.stderr
    assert [command(store, "failures", "--check", "--since", age).exit_code for age in ("1d", "30d")] == [
        1,
        1,
    ]
    await live(store, *clock.run("a", "b", 5))
    assert "succeeded since" in output(store, "failures", "--check", "--since", "30d")


async def test_a_dataset_says_when_its_next_write_is_due_and_is_marked_once_it_is_late(store, client, clock):
    await live(
        store,
        *clock.regular("a", "b", 3 * HOUR),
        *clock.regular("b", "c", 3 * HOUR - 5),
        *clock.regular("a", "d", 20),
    )
    (due,) = await ask(store, "SELECT expected_by FROM lineage.datasets WHERE name = 'd'")
    assert f"Next due      {due:%Y-%m-%d %H:%M:%S}" in output(store, "show", "d", "--kind", "dataset")
    assert (await get(client, "dataset", namespace="warehouse", name="d"))["expected_by"].startswith(
        f"{due:%FT%T}"
    )
    well, late = [await page(client, addresses.dataset("warehouse", name)) for name in "dc"]
    assert "The next is due in 3" in well.text and "Open incidents" not in well.text
    assert "The next was due 1 hour ago" in late.text and late.card("incidents").links == ["b"]
    assert (well.html.count('class="span complete"'), well.html.count('<line class="due"')) == (10, 1)
    graph = (await page(client, View("warehouse", "a").address())).text
    assert all(f"{name} in warehouse, late" in graph for name in "bc") and "d in warehouse, late" not in graph
    past = await page(client, View("warehouse", "c", as_of=clock.ago(4 * HOUR)).address("dataset"))
    assert "due" not in past.text and "Open incidents" not in past.text

    await store.connection.execute(TROUBLES["no_worker"])
    assert "it may have been written since" in (await page(client, addresses.dataset("warehouse", "c"))).text


async def test_names_messages_and_owners_stay_text(store, client):
    for number, text in enumerate(HOSTILE):
        named = {"job": text, "job_facets": {"ownership": facet(owners=[{"name": text}])}}
        await store.write_facts(copy("", [owned(text, text)], number + 1, 0, **named, **failing(text)))
    await hear(store)
    found = listed(store)["incidents"]
    assert sorted(names(found)) == sorted(HOSTILE)
    assert all(line.isprintable() for line in output(store, "incidents").split("\n"))
    for view in ("", "?page=2", *(f"incident?id={each['incident_id']}" for each in found)):
        html = (await page(client, view)).html
        assert not [each for each in ("<script>x", "<b>b</b>", "\x1b", "\u202e") if each in html], view
