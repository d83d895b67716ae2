"""A dataset stays stale until it is written from sources that are not."""

from tests.operations.test_prune import run_prune
from tests.projector.sent import stale, standing, tell
from tests.store.relations.build import ask, copy, moment, table
from tests.store.relations.respell import apply
from tests.support.events import at, dataset, facet, job_event, run_id


def build(name, sources, minute, type="COMPLETE"):
    return copy(sources, name, 1000 * minute + ord(name), minute, type, name)


def chain(minute=0):
    return [build("a", "s", minute), build("b", "a", minute + 1), build("c", "b", minute + 2)]


def tests(name, minute, *, passes, job="test", **result):
    results = facet(assertions=[{"assertion": "unique", "name": "one each", "success": passes, **result}])
    tested = table(name) | {"inputFacets": {"dataQualityAssertions": results}}
    type = "COMPLETE" if passes or result else "FAIL"
    return copy([tested], "", minute, minute, type, job, job_facets={"jobType": facet(jobType="TEST")})


tests.__test__ = False


async def test_recovery_goes_down_the_chain_in_order(store):
    await tell(store, *chain(), build("a", "s", 10, "FAIL"), build("b", "a", 11))
    assert await stale(store) == "abc"
    await tell(store, build("a", "s", 20), build("c", "b", 21))
    assert (await stale(store), await standing(store)) == ("bc", [])
    await tell(store, build("b", "a", 22))
    assert await stale(store) == "c"
    await tell(store, build("c", "b", 23), build("a", "s", 30))
    assert await stale(store) == ""


async def test_a_write_that_began_before_its_source_recovered_is_no_help(store):
    await tell(store, *chain(), build("a", "s", 10, "FAIL"), build("a", "s", 20))
    await tell(
        store, copy("a", "b", 1, 19, "START", "b"), copy("a", "b", 1, 25, job="b"), build("c", "b", 26)
    )
    assert await stale(store) == "bc"


async def test_a_late_failure_takes_back_the_write_that_ended_it(store):
    await tell(store, *chain(), build("a", "s", 10, "FAIL"), *chain(20))
    assert await stale(store) == ""
    await tell(store, build("a", "s", 20, "FAIL"))
    assert await stale(store) == "abc"


async def test_a_view_is_stale_only_while_its_sources_are(store):
    declared = job_event("view", at(0), inputs=[dataset("a")], outputs=[dataset("v")])
    created = copy("v", [table("w", datasetType={"datasetType": "VIEW"})], 1, 1, job="w")
    await tell(store, declared, created, build("t", "w", 2), build("a", "s", 10, "FAIL"))
    assert await stale(store) == "atvw"
    await tell(store, build("a", "s", 20))
    assert await stale(store) == "t"


async def test_tables_that_feed_each_other_recover(store):
    await tell(store, build("a", "sab", 0), build("b", "a", 1), build("a", "sab", 10, "FAIL"))
    assert await stale(store) == "ab"
    await tell(store, build("a", "sab", 20), build("b", "a", 21))
    assert await stale(store) == ""


async def test_an_old_failure_is_not_blamed_for_what_a_new_one_leaves_stale(store):
    await tell(store, *chain(), build("a", "s", 10, "FAIL"), *chain(20), build("b", "a", 30, "FAIL"))
    blamed = "SELECT name, failed_run_id::text FROM lineage.stale_datasets('-infinity')"
    assert await ask(store, blamed) == [(name, run_id(30_000 + ord("b"))) for name in "bc"]


async def test_a_failed_test_leaves_stale_what_is_older_than_its_table(store):
    await tell(store, *chain(), build("a", "s", 10), build("d", "a", 11), tests("a", 12, passes=False))
    assert await stale(store) == "bc"


async def test_one_that_only_warns_does_not(store):
    await tell(store, *chain(), build("a", "s", 10), tests("a", 12, passes=False, severity="warn"))
    assert await stale(store) == ""


async def test_a_test_is_fixed_by_passing_under_any_jobs_name_and_stays_fixed(store):
    await tell(store, tests("a", 1, passes=False), tests("b", 2, passes=True, job="renamed"))
    assert await standing(store) == ["test"]
    await tell(store, *(tests("a", minute, passes=True, job="renamed") for minute in (3, 4)))
    assert await ask(store, "SELECT succeeded_at FROM lineage.failures('-infinity')") == [moment(3)]


async def test_a_prune_keeps_what_is_stale_so_and_what_has_recovered_too(store):
    await tell(store, *chain(), build("a", "s", 10, "FAIL"), build("a", "s", 20), build("d", "a", 21))
    await tell(store, build("a", "s", 30), build("a", "s", 90), build("e", "cd", 91))
    assert await stale(store) == "bce"
    await run_prune(store, moment(60))
    assert await stale(store) == "bce"


async def test_a_cycle_that_two_failures_enter_is_stale_until_both_have_gone_round(store):
    ring = [build("a", "cs", 0), build("b", "at", 1), build("c", "b", 2)]
    await tell(store, *ring, build("a", "cs", 10, "FAIL"), build("b", "at", 11, "FAIL"))
    await tell(store, build("b", "at", 20), build("a", "cs", 21), build("b", "at", 22), build("c", "b", 23))
    assert await stale(store) == "a"
    await tell(store, build("a", "cs", 24))
    assert await stale(store) == ""


async def test_of_a_streams_runs_that_overlap_the_first_to_read_ends_it(store):
    def stream(run, minute, type):
        kind = {"jobType": facet(processingType="STREAMING")}
        return copy("a", "b", run, minute, type, "b", job_facets=kind)

    await tell(
        store, build("a", "s", 0), build("a", "s", 10, "FAIL"), build("a", "s", 20), build("c", "b", 25)
    )
    await tell(store, stream(2, 30, "START"), stream(2, 31, "COMPLETE"))
    assert await stale(store) == "c"
    await tell(store, stream(1, 1, "START"), stream(1, 59, "RUNNING"))
    assert await stale(store) == ""


async def test_a_failure_is_fixed_by_another_job_of_its_canonical_name_that_writes_the_same(store):
    rule = "[[job]]\nname = 'query .*'\nto_name = 'queries'"
    await apply(store, rule)
    await tell(store, copy("a", "t", 1, 1, "FAIL", "query 1"), copy("a", "", 2, 2, job="query 2"))
    await tell(store, copy("a", "u", 3, 3, job="query 3"))
    assert await standing(store) == ["query 1"]
    await tell(store, copy("a", "t", 4, 4, job="query 4"))
    assert await standing(store) == []
    await apply(store, "")
    assert await standing(store) == ["query 1"]
    await apply(store, rule)
    assert await standing(store) == []


async def test_tests_that_fail_in_a_run_that_ends_well_stand_until_each_has_passed(store):
    def check(minute, job, side="inputFacets", **results):
        sent = [{"assertion": "check", "name": name, "success": passes} for name, passes in results.items()]
        tested = [table("a") | {side: {"dataQualityAssertions": facet(assertions=sent)}}]
        return copy(*((tested, "") if side == "inputFacets" else ("s", tested)), minute, minute, job=job)

    await tell(store, *chain(), build("a", "s", 10), check(11, "checks", full=False, fresh=False))
    await tell(store, check(12, "other", full=True))
    assert (await standing(store), await stale(store)) == (["checks"], "bc")
    await tell(store, check(13, "a", "outputFacets", fresh=True))
    assert await ask(store, "SELECT succeeded_at FROM lineage.failures('-infinity')") == [moment(13)]
    assert await stale(store) == "bc"
