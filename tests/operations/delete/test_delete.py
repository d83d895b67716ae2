"""After a delete, the rows are those of a database that never had the events.

Set INGESTER_TEST_SEEDS=100:200 to try other seeds.
"""

import asyncio
import json
from random import Random
from uuid import UUID

import asyncpg
import pytest

from ingester.model.events import Message
from ingester.model.letters import Letter
from ingester.operations import delete, rebuild
from ingester.operations.delete import removing, repairing, transactions
from ingester.operations.delete.selection import Selection, find_events, preview
from ingester.store.connection import connected
from tests import platform as real
from tests.operations.test_prune import NEW, NOT_HISTORY, OLD, dangling, run_prune
from tests.projector.generate import RULES, seeds, shuffled_batches, site
from tests.store.platform import platform
from tests.store.relations import respell
from tests.store.relations.build import ask, child_of, copy, table
from tests.support.events import at, dataset, encode, facet, run_event, run_id
from tests.support.rig import run_command
from tests.support.store import fingerprints

# What depends on how the events were batched.
_BY_ARRIVAL = {
    "events": ["received_at", "kafka_offset", "pack_id", "start", "run_facets"],
    "runs": ["facet_events"],
    "run_datasets": ["passed_tests", "failed_tests"],  # on the input's row, or on the output's too
    "facet_history": ["event_id"],
}
_COMPARED_OTHERWISE = {"packs", "event_counts", "run_evidence", "statements"}
_LEFT_OUT = {*NOT_HISTORY, *_COMPARED_OTHERWISE} - {"deleted_events", "traces", "queue"}
# Which statements have been parsed depends on the order of events, but each must be of one that stays.
_UNSENT = "SELECT id FROM store.statements EXCEPT SELECT statement_id FROM store.events"
_TESTED = "SELECT run_id, dataset_id, unnest(passed_tests), false FROM store.run_datasets UNION "
_TESTED += "SELECT run_id, dataset_id, unnest(failed_tests), true FROM store.run_datasets"
_PACKED = "(SELECT convert_from(payloads, 'LATIN1'), facet_names, producer FROM store.packs)"
_LETTERS = "(SELECT convert_from(value, 'LATIN1') FROM store.dead_letters)"


async def tables(store):
    return await ask(store, "SELECT tablename FROM pg_tables WHERE schemaname = 'store'")


async def rows(store):
    """Every row of every table, and what readers see."""
    statement = " UNION ALL ".join(
        f"SELECT '{name}', (to_jsonb(t) - ARRAY{_BY_ARRIVAL.get(name, [''])})::text FROM store.{name} t"
        for name in set(await tables(store)) - _LEFT_OUT
    )
    counts = "SELECT 'events', sum(count) FROM store.event_counts GROUP BY quarter, namespace_key, event_type"
    return {
        *await ask(store, statement),
        *await ask(store, "SELECT run_id, dataset_id FROM store.run_evidence WHERE declared_by IS NOT NULL"),
        *await ask(store, _TESTED),
        *(await fingerprints(store.connection)).items(),
        tuple(sorted(await ask(store, counts))),
    }


async def run_delete(store, events):
    ids = [UUID(each.event.id) for each in store.arrivals(events)]
    async with connected(store.settings) as connection:
        await delete.delete(connection, ids, store.settings)


async def assert_as_if_never_sent(store, kept, rules=""):
    left = await rows(store)
    assert await dangling(store) == 0
    assert await ask(store, _UNSENT) == []
    assert await store.value("SELECT count(*) FROM store.packs WHERE has_garbage") == 0
    await store.clear()
    await respell.apply(store, rules)
    await store.write(*kept)
    expected = await rows(store)
    differences = [("extra", each) for each in left - expected] + [
        ("missing", each) for each in expected - left
    ]
    assert not differences, "\n".join(sorted(map(str, differences)))


def chosen(events, dice):
    """Some events, the events of some runs, or those of a job."""
    key = dice.choice([json.dumps, lambda e: json.dumps(e.get("run", {}).get("runId")), job_name])
    keys = sorted({key(each) for each in events})
    gone = set(dice.sample(keys, max(1, round(len(keys) * dice.choice([0.05, 0.2, 0.5])))))
    return [each for each in events if key(each) in gone], [each for each in events if key(each) not in gone]


def job_name(event):
    return event.get("job", {}).get("name", "")


async def delete_some(store, events, dice, rules):
    await respell.apply(store, rules)
    for batch in shuffled_batches(events, dice, (5, 20, 100)):
        await store.write_facts(*batch)
        if dice.random() < 0.3:
            await store.catch_up()
    for _ in range(dice.choice([1, 2])):
        gone, events = chosen(events, dice) if len(events) > 1 else ([], events)
        await run_delete(store, gone)
    await assert_as_if_never_sent(store, events, rules)


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(removing, "EVENTS_A_STEP", 3)
    monkeypatch.setattr(removing, "_RUNS_A_STEP", 2)
    monkeypatch.setattr(transactions, "TRACES_A_STEP", 3)


@pytest.mark.parametrize("seed", seeds(1, 45))
async def test_any_events_of_a_busy_site(store, seed):
    dice = Random(seed)
    await delete_some(store, site(seed), dice, dice.choice(RULES))


@pytest.mark.parametrize("seed", seeds(4))
async def test_any_events_with_every_facet_and_spelling(store, small_steps, seed):
    dice = Random(seed)
    events = [respell.spelled_event(100 * seed + n) for n in range(20)]
    await delete_some(store, events, dice, dice.choice(["", respell.RULES]))


@pytest.mark.parametrize("seed", seeds(6))
async def test_any_events_of_real_producers(store, seed):
    await delete_some(store, list(map(json.loads, real.events())), Random(seed), "")


def telling(text, run, minute, job="bake"):
    """The text is in everything that is copied out of an event."""
    source = {"namespace": text, "name": text, "field": text}
    results = [{"assertion": text, "success": False, "actual": text}]
    loaves = table(
        "loaves",
        documentation={"description": text},
        schema={"fields": [{"name": text, "type": text, "description": text}]},
        columnLineage={"fields": {text: {"inputFields": [source]}}},
        symlinks={"identifiers": [{"namespace": "hive://h", "name": text, "type": "TABLE"}]},
        version={"datasetVersion": text},
        dataQualityAssertions={"assertions": results},
    )
    return copy(
        [f"{text} flour"],
        [loaves],
        run,
        minute,
        job=job,
        job_facets={"sql": facet(query=text), "jobType": facet(integration=text, jobType=text)},
        run_facets={text: facet(), "errorMessage": facet(message=text)},
    )


async def relations_with(store, text):
    relations = [*(f"store.{name}" for name in await tables(store)), _PACKED, _LETTERS]
    return {
        each
        for each in relations
        if await store.value(f"SELECT count(*) FROM {each} r WHERE r::text ~ $1", text)
    }


async def test_their_bytes_leave_the_packs_and_every_copy(store):
    kept, gone = (
        [copy(["rye"], ["loaves"], 1, 0, "START"), telling("plain", 2, 1)],
        telling("pretzel42", 1, 2),
    )
    await store.write(*kept, gone)
    for offset, event in enumerate([gone, kept[1]]):
        refused = Message("events", 0, offset, None, encode(event))
        await store.writer.write_letters(
            [Letter("refused", "HTTP 400", refused, refused.value, target="marquez")]
        )
    holders = {
        _PACKED,
        _LETTERS,
        "store.facets",
        "store.fields",
        "store.test_results",
        "store.output_columns",
    }
    assert holders < await relations_with(store, "pretzel42")

    await run_delete(store, [gone])

    assert await relations_with(store, "pretzel42") == set()
    assert await ask(store, "DELETE FROM store.dead_letters RETURNING kafka_offset") == [1]
    await assert_as_if_never_sent(store, kept)


async def test_after_a_prune_it_keeps_what_pruned_events_left_but_not_a_job_that_goes(store):
    about = {"documentation": facet(description="Crusty")}
    loaves = {"inputs": [dataset("rye")], "outputs": [dataset("loaves")]}
    await store.write(run_event(run=1, time=OLD, job_facets=about, outputs=[dataset("loaves", facets=about)]))
    await store.write(
        run_event(run=2, time=NEW, **loaves),
        run_event(run=3, time=OLD, job="nibble", inputs=[dataset("crumbs")]),
    )
    gone = [
        run_event(run=4, time=NEW, job="nibble", inputs=[dataset("crumbs"), dataset("loaves")]),
        run_event(
            "START", 2, "2019-01-01T00:00:00Z", outputs=[dataset("loaves", facets={"secret": facet()})]
        ),
    ]
    await store.write(*gone)
    assert (await run_prune(store))["runs"] == 2

    await run_delete(store, gone)

    assert await relations_with(store, "nibble|crumbs|secret|2019-") == set()
    assert await ask(store, "SELECT description FROM lineage.jobs") == ["Crusty"]
    assert await ask(store, "SELECT description FROM lineage.datasets WHERE name = 'loaves'") == ["Crusty"]


async def test_whatever_step_it_is_stopped_at_a_later_one_ends_it(store, monkeypatch):
    kept, gone = platform("new", NEW, 1)[1:], [*platform("new", NEW, 1)[:1], *platform("other", NEW, 10)]
    await store.write(*kept, *gone)
    begin, steps, stops = transactions.routines_checksum, [], 0

    def stop_after_one_step():
        steps.append(1)
        if len(steps) > 2:
            raise KeyError
        return begin()

    monkeypatch.setattr(transactions, "routines_checksum", stop_after_one_step)
    while await store.value("SELECT count(*) FROM store.deleted_events") or not stops:
        steps.clear()
        try:
            await run_delete(store, [] if stops else gone)
        except KeyError:
            stops += 1

    assert stops >= 2
    await assert_as_if_never_sent(store, kept)


async def test_events_that_arrive_between_any_two_steps_count(store, monkeypatch):
    gone = [telling("stale", 1, 50), telling("stale", 2, 51, job="nibble")]
    kept = [copy(["rye"], ["loaves"], 1, 0, "START")]
    await store.write(*kept, *gone)
    usual = transactions.transaction

    async def after_a_batch(connection, work, **options):
        n = len(kept)
        kept.append(telling(f"fresh {n}", 1 + n % 3, n, job="nibble" if n % 3 == 1 else "bake"))
        if n in range(2, 9):
            await (store.write if n % 2 else store.write_facts)(kept[-1])
        else:
            kept[-1] = kept[0]
        return await usual(connection, work, **options)

    for module in (removing, repairing):
        monkeypatch.setattr(module, "transaction", after_a_batch)
    await run_delete(store, gone)

    assert len(kept) > 4
    await assert_as_if_never_sent(store, kept)


async def test_beside_a_worker_and_another_delete(store, small_steps):
    events, dice = site(7, runs=40), Random(7)
    dice.shuffle(events := list({json.dumps(each): each for each in events}.values()))
    first, second, stored, later = events[:10], events[10:20], events[20:40], events[40:]
    await store.write(*first, *second, *stored)

    async def work():
        for batch in shuffled_batches(later, dice, (2, 5)):
            await store.write(*batch)

    await asyncio.gather(work(), run_delete(store, first), run_delete(store, second))

    await assert_as_if_never_sent(store, stored + later)


async def test_runs_go_before_their_parents_and_a_dataset_with_all_its_spellings(store):
    spelled = [dataset("orders", namespace) for namespace in ("postgres://db", "postgres://db:5432")]
    await store.write(
        copy(spelled[:1], "", 9),
        *(
            copy(spelled[1:], "a", run, run_facets={"parent": child_of(parent)})
            for run, parent in ((2, 8), (3, 2), (1, 3))
        ),
    )

    ids, _ = await find_events(store.connection, Selection(runs=[UUID(run_id(2))], with_children=True))

    run_of = "SELECT run_id::text FROM lineage.events WHERE event_id = $1"
    assert [await store.value(run_of, id) for id in ids] == [run_id(1), run_id(3), run_id(2)]
    assert (await preview(store.connection, ids)).datasets == [("warehouse", "a")]


async def test_it_deletes_nothing_beside_a_rebuild(store):
    await store.write(run_event())
    await rebuild.start(store.connection)

    with pytest.raises(asyncpg.RaiseError, match="a rebuild is under way"):
        await run_delete(store, [run_event()])

    assert await store.value("SELECT count(*) FROM lineage.events") == 1


async def test_the_command_acts_only_with_yes_and_on_what_is_stored(store):
    def command(*arguments):
        return run_command("delete", *arguments, database_url=store.settings.database_url.get_secret_value())

    twin = run_event(run=4, time=at(1), namespace="mill")
    kept = [twin, copy("a", "b", 3, job="slice")]
    await store.write(
        *kept, copy("a", "c", 1), copy("c", "d", 2, job="wrap", run_facets={"parent": child_of(1)})
    )

    assert "bake is in bakery, mill; say which" in command("--job", "bake", "--yes").stderr
    typo = command("--run", run_id(1), "--run", run_id(9), "--yes")
    assert (typo.returncode, f"no run {run_id(9)} is stored" in typo.stderr) == (1, True)
    shown = json.loads(command("--job", "bake", "--job-namespace", "bakery", "--json").stdout)
    assert [shown[key] for key in ("deleted", "events", "runs", "child_runs_left")] == [False, 1, 1, 1]
    assert await store.value("SELECT count(*) FROM lineage.events") == 4

    done = command("--run", run_id(1), "--with-children", "--yes")

    assert "Deleted 2 events, and so 2 runs and 2 jobs." in done.stdout
    assert [line.split() for line in done.stdout.splitlines() if "warehouse" in line] == [
        ["c", "warehouse"],
        ["d", "warehouse"],
    ]
    await assert_as_if_never_sent(store, kept)
