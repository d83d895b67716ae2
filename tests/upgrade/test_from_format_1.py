"""Commit 399f707 fills a database through Kafka, and today's code upgrades it."""

import asyncio
import json
import os
from pathlib import Path

import pytest

from ingester.store.migrations import migrate
from ingester.store.schema import RULES_VERSION
from tests import platform
from tests.store.platform import schema
from tests.support.events import dataset, encode, facet, run_event, run_id
from tests.support.servers import fresh_database, query
from tests.support.store import open_store
from tests.support.waiting import wait_until
from tests.upgrade.releases import Release
from tests.upgrade.support import CUTOFF, LONG_AGO, answers, login, on

pytestmark = pytest.mark.slow

EVENTS = "SELECT event_id, received_at, kafka_partition, kafka_offset, md5(payload::text) FROM lineage.events"
LETTERS = "SELECT id, reason, received_at, kafka_offset, value FROM store.dead_letters"
BLANK_PARENT = {"parent": facet(run={"runId": ""}, job={"namespace": "bakery", "name": "night"})}
OUR_CASES = [
    run_event(run=1, run_facets=BLANK_PARENT, inputs=[dataset("a", "mysql://baker:pretzel42@till:3306")]),
    run_event(run=2, outputs=[dataset("loaves", facets={"schema": schema("weight")})]),
]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return Release.from_git("399f707", tmp_path_factory.mktemp("released"))


def shared_events():
    """The corpus and the cases, where they are at hand."""
    folder = os.environ.get("INGESTER_TEST_DATA")
    paths = (
        [path for part in ("corpus", "cases") for path in Path(folder, part).glob("*.jsonl")]
        if folder
        else []
    )
    return [line for path in sorted(paths) for line in path.read_bytes().splitlines()]


def rows(url, statement):
    return {tuple(row) for row in query(url, statement)}


def test_everything_is_found_after_an_upgrade(released, rig, postgres, tmp_path):
    url = rig.database_url
    events = [*shared_events(), *platform.events(), *map(encode, OUR_CASES)]
    pruned = run_event(run=3, time=LONG_AGO, job="gone", inputs=[dataset("rye")], outputs=[dataset("crumbs")])
    (tmp_path / "events.jsonl").write_bytes(b"\n".join([*events, encode(pruned)]))
    released.run("send", "--raw", tmp_path / "events.jsonl", **rig.defaults)
    rig.produce(b"not json", {"eventTime": "never"})
    released.run("run", "--until-idle", **rig.defaults)
    assert json.loads(released.run("prune", "--older-than", CUTOFF, "--json", **rig.defaults))["runs"] >= 1
    kept, letters = rows(url, EVENTS), rows(url, LETTERS)
    assert len(kept) > 200 and len(letters) >= 2

    with login(postgres, url) as (analyst, as_analyst):
        released.run("grant", analyst, **rig.defaults)
        query(url, "CREATE SCHEMA mine")
        query(url, f"GRANT ALL ON SCHEMA mine TO {analyst}")
        sources = "SELECT u.* FROM lineage.datasets d, lineage.upstream(d.namespace, d.name, 1) u"
        query(as_analyst, f"CREATE VIEW mine.v AS {sources}")

        assert rig.command("migrate", "--no-rebuild").returncode == 0
        left = json.loads(rig.command("status", "--json", "--interval", "0.1").stdout)["database"]["rebuild"]
        assert (left["rules_version"], left["wanted_rules_version"]) == (1, RULES_VERSION)
        assert left["events_left"] == len(kept)

        assert f"Derived the rows of {len(kept):,} events again" in rig.command("migrate").stdout
        assert (rows(as_analyst, EVENTS), rows(url, LETTERS)) == (kept, letters)
        assert query(as_analyst, "SELECT FROM mine.v LIMIT 1")
        assert query(as_analyst, "SELECT FROM lineage.job_versions LIMIT 1")
        assert rows(url, f"SELECT parent_run_id FROM lineage.runs WHERE run_id = '{run_id(1)}'") == {(None,)}

    async def ingest(fresh):
        async with open_store(fresh) as store:
            outcomes = [(each, store.parser.parse(each)[0]) for each in events]
            await store.write(*(each for each, event in outcomes if getattr(event, "time", "") > CUTOFF))

    assert rig.command("rebuild", "--mask").returncode == 0  # the passwords in names
    with fresh_database(postgres) as fresh:
        asyncio.run(ingest(fresh))
        assert answers(url) == answers(fresh)


def test_its_worker_stops_with_offsets_uncommitted_and_ours_goes_on_and_rebuilds(released, rig):
    events = [run_event(run=n, inputs=[dataset(f"in{n}")], outputs=[dataset("loaves")]) for n in range(60)]
    left_behind = {
        "schema": schema("weight"),
        "symlinks": facet(identifiers=[{"namespace": "hive", "name": "shop.loaves", "type": "TABLE"}]),
        "dataQualityAssertions": facet(assertions=[{"assertion": "not_null", "success": False}]),
    }
    rig.produce(
        run_event(run=99, time=LONG_AGO, outputs=[dataset("loaves", facets=left_behind)]), *events[:20]
    )
    old = released.start("run", **rig.defaults)
    try:
        wait_until(lambda: rig.count("events") == 21 and not rig.lag(), "the old worker to catch up")
        released.run("prune", "--older-than", CUTOFF, **rig.defaults)

        async def migrate_under_it(connection):
            """Its next batch is under way, and waits for the migration."""
            async with connection.transaction(isolation="read_committed"):
                await connection.execute("LOCK store.write_lock IN EXCLUSIVE MODE")
                rig.produce(*events[20:40], b"not json")
                waiting = "SELECT FROM pg_locks WHERE NOT granted AND relation = 'store.write_lock'::regclass"
                while not await connection.fetch(waiting):
                    await asyncio.sleep(0.05)
                await migrate(connection)

        asyncio.run(asyncio.wait_for(on(rig.database_url, migrate_under_it), 120))
        rig.produce(*events[40:])
        assert old.popen.wait(120) != 0
    finally:
        old.kill()
    assert (rig.lag(), rig.count("events"), rig.count("dead_letters")) == (41, 20, 0)

    rig.ingest()

    assert (rig.count("events"), rig.count("dataset_edges"), rig.count("dead_letters")) == (60, 60, 1)
    assert rig.query("SELECT FROM store.rebuild") == []
    assert rig.query("SELECT count(*) FROM store.job_version_runs") == [{"count": 60}]
    for view in ("dataset_fields", "dataset_aliases", "quality_assertions"):
        assert rig.query(f"SELECT FROM lineage.{view} WHERE name = 'loaves'") == [{}], view
    assert rig.query("SELECT date_part('year', first_seen) FROM lineage.jobs") == [{"date_part": 1990}]
