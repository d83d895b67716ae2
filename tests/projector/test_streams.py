"""A stream writes while it runs, and ends only by being stopped or by crashing."""

from tests.operations.test_prune import run_prune
from tests.projector.sent import edges, stale, standing, tell, written_at
from tests.store.relations.build import ask, copy, moment, table
from tests.store.relations.compare import assert_as_modelled
from tests.store.relations.model import History
from tests.support.events import dataset, facet

_KIND = {"jobType": facet(integration="FLINK", jobType="JOB", processingType="STREAMING")}


def deployed(inputs, outputs, run, minute, **later):
    """Only its START names datasets. Takes the minutes of each other type of event."""
    yield copy(inputs, outputs, run, minute, "START", "stream", job_facets=_KIND)
    for type, minutes in later.items():
        yield from (copy("", "", run, each, type, "stream") for each in minutes)


async def test_its_output_was_last_written_when_it_was_last_running(store):
    await tell(store, *deployed("a", "t", 1, 0))
    assert (await edges(store), await written_at(store, "t")) == (["at"], None)
    await tell(store, *deployed("a", "t", 1, 0, RUNNING=[1, 30, 90]))
    assert await written_at(store, "t") == moment(90)


async def test_cancelled_then_redeployed_on_other_topics_then_crashed(store):
    typed = table("u", schema={"fields": [{"name": "x", "type": "INT"}]})
    await tell(
        store,
        *deployed("a", "t", 1, 0, RUNNING=[1, 9], ABORT=[10]),
        *deployed("b", [typed], 2, 12, RUNNING=[13, 40], FAIL=[41]),
        copy("u", "v", 3, 20, job="report"),
    )
    assert await edges(store) == ["bu", "uv"]
    assert await ask(store, "SELECT name, field FROM lineage.dataset_fields") == [("u", "x")]
    assert [await written_at(store, each) for each in "tu"] == [moment(9), moment(40)]
    assert await ask(store, "SELECT failed_at FROM lineage.failures('-infinity')") == [moment(41)]
    assert await stale(store) == "uv"
    then = "SELECT name FROM lineage.downstream('warehouse', 'a', as_of => $1)"
    assert [await ask(store, then, moment(each)) for each in (11, 14)] == [["t"], []]


async def test_a_run_that_never_got_going_changes_no_edge(store):
    await tell(store, *deployed("a", "t", 1, 0, RUNNING=[1], ABORT=[2]), *deployed("b", "u", 2, 3, FAIL=[4]))
    assert await edges(store) == ["at"]


async def test_a_crash_stands_until_a_later_run_is_running(store):
    await tell(store, *deployed("a", "t", 1, 0, RUNNING=[1], FAIL=[5]), *deployed("a", "t", 2, 6))
    assert (await standing(store), await stale(store)) == (["stream"], "t")
    await tell(store, copy("t", "v", 3, 9, job="report"), *deployed("a", "t", 2, 6, RUNNING=[7, 50]))
    assert await ask(store, "SELECT succeeded_at FROM lineage.failures('-infinity')") == [moment(7)]
    assert await stale(store) == ""


async def test_a_prune_does_not_bring_back_the_edges_of_an_earlier_run(store):
    await tell(
        store,
        *deployed("a", "t", 1, 0, RUNNING=[1], ABORT=[2]),
        *deployed("b", "u", 2, 3, RUNNING=[4], ABORT=[5]),
        copy("t", "v", 3, 90, job="report"),
    )
    await run_prune(store, moment(60))
    assert "at" not in await edges(store)


async def test_debezium_feeds_each_topic_from_its_own_table_and_a_renamed_one_from_all(store):
    sent = {
        "job": "shop.0",
        "job_facets": {"jobType": facet(integration="DEBEZIUM", processingType="STREAMING")},
    }
    met = [("a", ""), ("", ["shop.a"]), ("b", ""), ("", ["shop.b"]), ("", ["all"])]
    events = [copy(*sides, 1, minute, "RUNNING", **sent) for minute, sides in enumerate(met)]
    await tell(store, *events)
    assert await edges(store) == ["aall", "ashop.a", "ball", "bshop.b"]
    await assert_as_modelled(store, History(events))


async def test_a_deployment_that_began_before_the_last_one_crashed_fixes_that(store):
    await tell(
        store, *deployed("a", "t", 1, 0, RUNNING=[1], FAIL=[10]), *deployed("a", "t", 2, 8, RUNNING=[9])
    )
    assert (await standing(store), await stale(store)) == (["stream"], "t")
    await tell(store, *deployed("a", "t", 2, 8, RUNNING=[11]))
    assert (await standing(store), await stale(store)) == ([], "")


async def test_a_later_run_fixes_a_crash_though_it_writes_another_topic(store):
    await tell(
        store, *deployed("a", "t", 1, 0, RUNNING=[1], FAIL=[5]), *deployed("a", "u", 2, 6, RUNNING=[7])
    )
    assert (await standing(store), await stale(store)) == ([], "t")


async def test_a_table_over_several_topics_reads_each(store):
    listed = dataset("a;b", "kafka://PLAINTEXT://bus:9092")
    events = [*deployed([listed], "t", 1, 0), copy("s", [dataset("b", "kafka://bus")], 2)]
    await tell(store, *events)
    assert await edges(store) == ["at", "bt", "sb"]
    assert await ask(store, "SELECT name FROM lineage.downstream('warehouse', 's')") == ["b", "t"]
    await assert_as_modelled(store, History(events))
