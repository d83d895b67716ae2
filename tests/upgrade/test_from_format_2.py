"""Commit 7e1599f fills a database through Kafka, and today's code upgrades it."""

import asyncio

import asyncpg
import pytest

from ingester.store.migrations import migrate
from tests import platform, second_platform, third_platform
from tests.store.platform import schema
from tests.support.events import dataset, facet, run_event
from tests.support.rig import run_command
from tests.support.servers import fresh_database, query
from tests.support.store import open_store
from tests.support.waiting import wait_until
from tests.upgrade.releases import Release
from tests.upgrade.support import CUTOFF, LONG_AGO, answers, columns_of, login, on

pytestmark = pytest.mark.slow

NAMESPACES = "SELECT namespace FROM lineage.namespaces ORDER BY 1"
CONCLUDED_OTHERWISE = {
    "runs",  # two DAG runs that sent no START have a start
    "dataset_fields",  # column lineage gives dbt's models the columns that are not documented
    # A table that Spark dropped under a doubled path is seen to be gone.
    "datasets",
    "namespaces",
    "schema_history",
    "dataset_edges",
    "column_edges",
    ("upstream_edges", False),
    ("downstream", True),
}
BY_HAND = ("GRANT USAGE ON SCHEMA lineage TO {}", "GRANT SELECT ON ALL TABLES IN SCHEMA lineage TO {}")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return Release.from_git("7e1599f", tmp_path_factory.mktemp("released"))


def grant_by_hand(url, role):
    for statement in BY_HAND:
        query(url, statement.format(role))


def answers_of_a_new_database(postgres, events):
    async def write(url):
        async with open_store(url) as store:
            await store.write(*events)

    with fresh_database(postgres) as url:
        asyncio.run(write(url))
        return answers(url)


def test_answers_follow_todays_rules_and_every_readers_rights_stay(released, rig, postgres, tmp_path):
    url = rig.database_url
    (tmp_path / "events.jsonl").write_bytes(b"\n".join(platform.events()))
    released.run("send", "--raw", tmp_path / "events.jsonl", **rig.defaults)
    released.run("run", "--until-idle", **rig.defaults, partition_after=50)
    with (
        login(postgres, url) as (analyst, as_analyst),
        login(postgres, url) as (finance, as_finance),
        login(postgres, url) as (by_hand, as_by_hand),
        login(postgres, url) as (later, as_later),
    ):
        released.run("grant", analyst, **rig.defaults)
        released.run("grant", finance, "--namespace", "postgres://*", **rig.defaults)
        grant_by_hand(url, by_hand)
        readers = (as_analyst, as_by_hand, as_finance)
        before, columns, seen = answers(url), columns_of(url), [query(each, NAMESPACES) for each in readers]
        assert seen[0] == seen[1] and 0 < len(seen[2]) < len(seen[0])

        assert rig.command("migrate").returncode == 0

        after = answers(url)
        assert after == answers_of_a_new_database(postgres, platform.events())
        assert {name for name, _ in before.items() - answers(url, columns).items()} == CONCLUDED_OTHERWISE
        rig.produce(*platform.events())  # duplicates, whose facets lie elsewhere than in the upgraded copies
        rig.ingest()
        assert answers(url) == after
        assert [query(each, NAMESPACES) for each in readers] == [*[query(url, NAMESPACES)] * 2, seen[2]]
        grant_by_hand(url, later)
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            query(as_later, NAMESPACES)
        assert later in rig.command("status", "--interval", "0.1").stdout


def test_what_producers_sent_to_the_release_is_read_by_todays_rules(released, rig, postgres, tmp_path):
    events = [*second_platform.events(), *third_platform.events()]
    (tmp_path / "events.jsonl").write_bytes(b"\n".join(events))
    released.run("send", "--raw", tmp_path / "events.jsonl", **rig.defaults)
    released.run("run", "--until-idle", **rig.defaults)

    assert rig.command("migrate").returncode == 0

    assert answers(rig.database_url) == answers_of_a_new_database(postgres, events)
    assert rig.query(
        "SELECT job_name FROM lineage.failures('2000-01-01') WHERE job_namespace = 'sqlmesh-prod'"
    )


def test_naming_rules_positions_and_dead_letters_stay(released, rig, tmp_path):
    def snapshot(run):
        return run_event(run=run, inputs=[dataset("rye")], outputs=[dataset(f"buns_{run}")])

    rules = tmp_path / "names.toml"
    rules.write_text("[[dataset]]\nname = 'buns_[0-9]+'\nto_name = 'buns'\n")
    rig.produce(snapshot(1), snapshot(2), b"not json")
    released.run("run", "--until-idle", **rig.defaults)
    released.run("names", "apply", rules, **rig.defaults)
    kept = [
        "SELECT kafka_topic, kafka_partition, topic_id, next_offset FROM store.positions ORDER BY 1, 2",
        "TABLE lineage.dead_letters",
        "SELECT event_id, received_at, kafka_partition, kafka_offset FROM lineage.events ORDER BY 1",
    ]
    before = [*map(rig.query, kept)]
    assert (sum(each["next_offset"] for each in before[0]), len(before[1]), len(before[2])) == (3, 1, 2)

    assert rig.command("migrate").returncode == 0

    assert [*map(rig.query, kept)] == before
    rig.produce(snapshot(3))
    rig.ingest()
    assert rig.query("SELECT name FROM lineage.downstream('warehouse', 'rye')") == [{"name": "buns"}]
    assert (rig.count("events"), rig.count("dead_letters")) == (3, 1)


def test_a_grant_to_public_and_a_shared_view_go_on_working(released, database_url, postgres):
    released.run("migrate", database_url=database_url)
    query(database_url, "CREATE VIEW shared AS SELECT count(*) FROM lineage.jobs")
    with login(postgres, database_url) as (guest, as_guest):
        query(database_url, f"GRANT SELECT ON shared TO {guest}")
        grant_by_hand(database_url, "PUBLIC")

        assert run_command("migrate", database_url=database_url).returncode == 0

        assert query(as_guest, NAMESPACES) == []
        query(database_url, "REVOKE USAGE ON SCHEMA lineage FROM PUBLIC")
        assert query(as_guest, "TABLE shared")[0]["count"] == 0


def test_its_worker_stops_and_what_its_prune_left_outlives_a_rebuild(released, rig):
    written = dataset("loaves", facets={"schema": schema("weight"), "version": facet(datasetVersion="7")})
    events = [run_event(run=n, inputs=[dataset("rye")], outputs=[dataset("buns")]) for n in range(1, 41)]
    rig.produce(
        run_event(run=98, time=LONG_AGO, inputs=[dataset("rye")], outputs=[dataset("buns")]),
        run_event(run=99, time=LONG_AGO, job="gone", outputs=[written]),
        run_event(run=100, job="slice", inputs=[dataset("loaves")]),
        *events[:20],
    )
    old = released.start("run", **rig.defaults)
    try:
        wait_until(lambda: rig.count("events") == 23 and not rig.lag(), "the old worker to catch up")
        released.run("prune", "--older-than", CUTOFF, **rig.defaults)
        before, columns = answers(rig.database_url), columns_of(rig.database_url)
        assert rig.query("SELECT version FROM lineage.datasets WHERE name = 'loaves'") == [{"version": "7"}]

        for command in ("migrate", "rebuild"):
            assert rig.command(command).returncode == 0
            assert answers(rig.database_url, columns) == before, command

        rig.produce(*events[20:], b"not json")
        assert old.popen.wait(120) != 0
    finally:
        old.kill()
    assert (rig.lag(), rig.count("events"), rig.count("dead_letters")) == (21, 21, 0)

    rig.ingest()

    assert (rig.count("events"), rig.count("dead_letters")) == (41, 1)


def test_an_interrupted_upgrade_resumes_whatever_the_old_release_does_meanwhile(released, rig):
    class Interrupted(Exception):
        pass

    def interrupt(_):
        raise Interrupted

    def send(runs, time):
        facets = {"outputFacets": {"outputStatistics": facet(rowCount=7)}}
        rig.produce(
            *(
                run_event(
                    run=n, time=time, outputs=[dataset("buns") | facets], run_facets={"own": facet(n=n)}
                )
                for n in runs
            )
        )
        released.run("run", "--until-idle", **rig.defaults, partition_after=1000, batch_events=500)

    send(range(1, 101), LONG_AGO)
    send(range(101, 4600), CUTOFF)
    with pytest.raises(Interrupted):
        asyncio.run(on(rig.database_url, lambda connection: migrate(connection, report=interrupt)))
    assert 2000 <= rig.query("SELECT count(*) FROM store.packed_events")[0]["count"] < 4000
    send(range(4600, 4700), CUTOFF)
    released.run("prune", "--older-than", CUTOFF, **rig.defaults)
    before, columns = answers(rig.database_url), columns_of(rig.database_url)

    assert rig.command("migrate").returncode == 0

    assert answers(rig.database_url, columns) == before
    assert rig.count("events") == 4599
