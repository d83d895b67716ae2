"""A role that is limited to some namespaces learns nothing of the others, through any view or function."""

from contextlib import closing
from datetime import UTC, datetime
from itertools import cycle
from random import Random

import pytest

from ingester.observability.errors import UserError
from ingester.operations.grant import grant_access
from ingester.queries.pool import Pool
from tests import platform
from tests.rights.planted import DECOY, MARKER, READABLE, subjects
from tests.rights.support import NAMES, VIEWS, connected, plant
from tests.store.relations.build import ask, child_of, copy, moment
from tests.support.events import dataset, facet
from tests.support.store import fingerprints

FUNCTIONS = """
    SELECT proname, proargnames[:pronargs - pronargdefaults], proargnames[:pronargs] FROM pg_proc
    WHERE pronamespace = 'lineage'::regnamespace AND proname <> 'limit_to'"""
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


@pytest.fixture
async def limited(store, new_role):
    name, url = new_role()
    await grant_access(store.settings, name, namespaces=READABLE)
    async with connected(url) as connection:
        yield connection


def arguments(kind, namespace, name, run, incident):
    """By name. A function that needs another fails the test, which is the reminder to add it here."""
    return {
        "kind": kind,
        "namespace": namespace,
        "name": name,
        "namespaces": [namespace],
        "names": [name],
        "run_id": run,
        "run_ids": [run],
        "incident_id": incident,
        "with_own": True,
        "with_owners": True,
        "field": None,
        "fields": [None],
        "outcomes": ["COMPLETE", "FAIL"],
        "text": name[-3:],
        "pattern": name[-3:],
        "since": LONG_AGO,
        "until": LONG_AGO.replace(year=2100),
        "include_tests": True,
    }


def with_decoy(value):
    if isinstance(value, list):
        return list(map(with_decoy, value))
    return value.replace(MARKER, DECOY).replace(MARKER[-3:], DECOY) if isinstance(value, str) else value


async def call(connection, function, values):
    named = ", ".join(f"{name} => ${n}" for n, name in enumerate(values, 1))
    rows = await connection.fetch(f"SELECT r::text FROM lineage.{function}({named}) r", *values.values())
    return sorted(text for (text,) in rows)


@pytest.mark.parametrize("seed", range(3))
async def test_no_view_or_function_shows_the_marker(store, limited, seed):
    await plant(store, seed)
    marked, used = set(), set()
    for (view,) in await store.connection.fetch(VIEWS):
        statement = f"SELECT string_agg(r::text, ' ') FROM lineage.{view} r"
        assert MARKER not in (await limited.fetchval(statement) or ""), view
        marked |= {view} if MARKER in (await store.value(statement) or "") else set()
    assert len(marked) >= 20

    named, runs = await subjects(store.connection)
    incidents = await ask(store, "SELECT incident_id FROM lineage.incidents ORDER BY closed_at DESC")
    await store.connection.execute(  # the events are too few for a rhythm
        """INSERT INTO store.expected_writes SELECT node_id, now(), 1, now(), now(), now(), $1, NULL, false
           FROM store.node_states ON CONFLICT DO NOTHING""",
        incidents[0],
    )
    rows = await store.rows("SELECT run_id, job_namespace, job_name FROM lineage.runs")
    jobs = {row.pop("run_id"): row for row in rows}
    functions = await store.connection.fetch(FUNCTIONS)
    for function, required, names in functions:
        asked = []
        for subject, run, incident in zip(named, Random(seed).choices(runs, k=len(named)), cycle(incidents)):
            known = arguments(*subject, run, incident) | jobs.get(run, {"job_namespace": "", "job_name": ""})
            values = {name: known[name] for name in names or () if name in required or name in known}
            if values in asked:
                continue
            asked.append(values)
            answer = await call(limited, function, values)
            assert MARKER not in "".join(answer), (function, values)
            if answer:
                used.add(function)
            if (missing := {name: with_decoy(each) for name, each in values.items()}) != values:
                assert answer == await call(limited, function, missing), (function, values)
    assert len(used) >= len(functions) - 4  # or the test would pass by finding nothing


async def test_a_walk_stops_at_a_hidden_dataset_or_job(store, limited):
    vault = dataset("b", "vault")
    await store.write(
        *(copy("a", [vault], 1, job="in"), copy([vault], "c", 2, job="out"), copy("a", "d", 3)),
        copy("d", "e", 4, namespace="vault"),
    )
    walk = "SELECT array_agg(name) FROM lineage.downstream('warehouse', 'a')"
    assert (await store.value(walk), await limited.fetchval(walk)) == (["b", "d", "c", "e"], ["d"])


async def test_a_limit_that_covers_everything_hides_only_what_cannot_be_vetted(store, new_role):
    await store.write(*platform.events())
    name, url = new_role()
    await grant_access(store.settings, name, namespaces=["*"])
    async with connected(url) as reader:
        theirs, ours = await fingerprints(reader), await fingerprints(store.connection)
    facets = {f"{owner}_facets" for owner in ("run", "job", "dataset", "input", "output")}
    assert {view for view in ours if ours[view] != theirs[view]} <= {
        "events",
        "runs",
        "jobs",
        "incidents",
        *facets,
    }


async def test_a_limit_reaches_a_connection_that_has_plans_already_and_can_be_lifted(store, new_role):
    await store.write(copy("a", [dataset("b", "vault")]))
    name, url = new_role()
    await grant_access(store.settings, name)
    async with connected(url) as reader:
        names = await reader.prepare(NAMES)
        for patterns, expected in (
            (None, "abb"),
            (["ware*"], "a"),
            (["w.rehouse", "(vault"], ""),
            (None, "abb"),
        ):
            await grant_access(store.settings, name, namespaces=patterns, lift=not patterns)
            for _ in range(7):  # past the point at which Postgres keeps a plan
                assert "".join(each for (each,) in await names.fetch()) == expected


async def test_a_limit_follows_set_role_and_membership_and_cannot_be_widened(store, new_role):
    await store.write(copy("a", [dataset("b", "vault")]))
    group, _ = new_role()
    member, member_url = new_role(f"IN ROLE {group}")
    pooler, pooler_url = new_role(f"NOINHERIT IN ROLE {group}")
    await grant_access(store.settings, group, namespaces=["warehouse"])
    await grant_access(store.settings, pooler)

    async with connected(member_url) as reader, reader.transaction():
        await reader.execute("SELECT lineage.limit_to('{*}')")
        assert len(await reader.fetch(NAMES)) == 1
    async with connected(pooler_url) as reader:
        assert len(await reader.fetch(NAMES)) == 3
        await reader.execute(f"SET ROLE {group}")
        assert len(await reader.fetch(NAMES)) == 1

    heir, _ = new_role(f"IN ROLE {pooler}")
    with pytest.raises(UserError, match=f"could still read everything, through role '{pooler}'"):
        await grant_access(store.settings, heir, namespaces=["warehouse"])
    with pytest.raises(UserError, match="leave out --worker"):
        await grant_access(store.settings, member, worker=True, namespaces=["warehouse"])


async def test_one_connection_serves_readers_with_other_limits_in_turn(store):
    await store.write(copy("a", [dataset("b", "vault")]))
    with closing(Pool(store.settings, keeps_plans=True)) as pool:
        for namespaces, rows in ((None, 3), (["warehouse"], 1), ([], 0), (None, 3), (["vault"], 1)):
            async with pool.snapshot(namespaces) as snapshot:
                assert len(await snapshot.connection.fetch(NAMES)) == rows


async def test_a_site_with_no_limited_role_has_no_barrier(store, new_role):
    barriers = "SELECT count(*) FROM pg_class WHERE reloptions::text ~ 'barrier' AND oid > 16383"
    name, _ = new_role()
    await grant_access(store.settings, name, namespaces=READABLE)
    assert await store.value(barriers) == len(await store.connection.fetch(VIEWS))
    await grant_access(store.settings, name, lift=True)
    assert await store.value(barriers) == 0


async def test_a_plan_made_in_a_snapshot_older_than_the_limit_does_not_escape_it(store, new_role):
    await store.write(copy("a", [dataset("b", "vault")]))
    name, url = new_role()
    await grant_access(store.settings, name)
    async with connected(url) as reader:
        async with reader.transaction(isolation="repeatable_read"):
            await reader.fetch("SELECT")
            await grant_access(store.settings, name, namespaces=["warehouse"])
            await reader.fetch(NAMES)
        assert [each for (each,) in await reader.fetch(NAMES)] == ["a"]


@pytest.mark.parametrize("patterns", [READABLE, ["warehouse"], ["*"]])
async def test_lists_and_counts_of_events_agree_with_the_view(store, patterns):
    await plant(store, 1)
    ever = "'-infinity', 'infinity'"
    runs = "SELECT event_id, event_time FROM lineage.events WHERE kind = 'run' ORDER BY"
    same = {
        f"SELECT * FROM lineage.list_run_events({ever}, 30, 2)": f"{runs} 2 DESC, 1 DESC LIMIT 30 OFFSET 2",
        f"SELECT * FROM lineage.list_run_events({ever}, NULL, 0, true)": f"{runs} 2, 1",
        "SELECT * FROM lineage.count_events('2000-01-01', '2100-01-01') ORDER BY 1": (
            "SELECT event_type, count(*) FROM lineage.events GROUP BY 1 ORDER BY 1"
        ),
        "SELECT event_time FROM lineage.newest_event()": (
            "SELECT event_time FROM lineage.events ORDER BY 1 DESC LIMIT 1"
        ),
    }
    with closing(Pool(store.settings)) as pool:
        async with pool.snapshot(patterns) as snapshot:
            for function, view in same.items():
                expected = list(map(tuple, await snapshot.connection.fetch(view)))
                assert list(map(tuple, await snapshot.connection.fetch(function))) == expected
                assert bool(expected) == (patterns != ["warehouse"])  # no job is there


async def test_hidden_columns_do_not_crowd_a_visible_one_out_of_a_search(store, limited):
    def described(*names):
        return {"schema": facet(fields=[{"name": name, "description": "Made of rye"} for name in names])}

    hidden = [dataset(f"t{n}", "vault", facets=described(f"c{n}")) for n in range(300)]
    await store.write(copy(hidden, [dataset("loaves", facets=described("weight"))]))
    found = await limited.fetch("SELECT name, field FROM lineage.search('rye', 1)")
    assert list(map(tuple, found)) == [("loaves", "weight")]


async def test_a_visible_table_is_as_stale_for_everyone_and_its_cause_stays_hidden(store, limited):
    def under_one_parent(inputs, outputs, run, type, job_type, **fields):
        facets = {"run_facets": {"parent": child_of(9)}, "job_facets": {"jobType": facet(jobType=job_type)}}
        return copy(inputs, outputs, run, run, type, **facets, **fields)

    failed = facet(assertions=[{"assertion": "unique", "success": False}])
    tested = dataset("a", facets={"dataQualityAssertions": failed})
    await store.write(
        under_one_parent([tested], "", 1, "FAIL", "TEST", namespace="vault"),
        under_one_parent("a", "b", 2, "ABORT", "MODEL"),
    )
    stale = "SELECT was_missed, failed_run_id IS NOT NULL FROM lineage.staleness('{warehouse}', '{b}')"
    answers = [tuple(await each.fetchrow(stale)) for each in (store.connection, limited)]
    assert answers == [(False, True), (False, False)]


async def test_the_list_of_stale_tables_gives_no_all_clear_for_what_is_hidden(store, limited):
    await store.write(
        copy("a", "b", 1, 1, job="report"),
        copy("", "a", 2, 2, "FAIL", namespace="vault"),
        copy("c", "d", 3, 3, namespace="vault", job="secret"),
        copy("", "c", 4, 4, "FAIL", job="load"),
        copy("", [dataset("e", "vault")], 5, 5, "FAIL", namespace="vault", job="other"),
    )
    stale = "SELECT name, depth, failed_run_id IS NOT NULL FROM lineage.stale_datasets($1)"
    behind_a_hidden_run = [("a", None, False), ("b", None, False)]
    for since, others in ((0, [("c", 0, True), ("d", None, True)]), (9, [])):
        assert list(map(tuple, await limited.fetch(stale, moment(since)))) == others + behind_a_hidden_run
    assert await store.connection.fetch(stale, moment(9)) == []
