"""`ingester failures`, `changes` and `show`."""

import json

from tests.cli.queries.support import HOSTILE, invoke, output, refusal
from tests.incidents.support import live
from tests.store.relations.build import child_of, copy, table
from tests.store.relations.respell import apply
from tests.store.relations.test_fields import shaped
from tests.support.events import at, facet, run_event, run_id

EVER = "--since", "2000-01-01"


def ran(run, job, type="FAIL", parent=None, error=None, inputs="", outputs="", minute=None, **more):
    facets = {"parent": child_of(parent)} if parent else {}
    facets |= {"errorMessage": facet(message=error)} if error else {}
    return copy(inputs, outputs, run, run if minute is None else minute, type, job, run_facets=facets, **more)


def failures(store, *options):
    return json.loads(output(store, "failures", *(options or EVER), "--json"))


async def test_a_retry_that_ends_well_fixes_all_below_the_failed_try(store):
    await store.write(
        ran(1, "task", parent=9), ran(2, "query", parent=1, error="lost"), ran(3, "task", "START", 9)
    )
    [failure] = failures(store)
    assert (failure["message"], failure["root_run_id"], failure["root_name"]) == ("lost", run_id(9), "plan")
    await store.write(ran(3, "task", "COMPLETE", 9, minute=4))
    assert failures(store) == []


async def test_one_cause_is_one_entry_and_an_abort_counts_only_alone(store):
    await store.write(
        *[ran(n, "hourly", error=f"timed out after {n} s") for n in (1, 2, 3)],
        ran(4, "hourly", error="disk full"),
        *[ran(5, "skipped", "ABORT", 9), ran(6, "broken", parent=9), ran(7, "killed", "ABORT")],
    )
    assert [(each["job_name"], each["message"], each["times"]) for each in failures(store)] == [
        ("killed", None, 1),
        ("broken", None, 1),
        ("hourly", "disk full", 1),
        ("hourly", "timed out after 3 s", 3),
    ]
    assert len(failures(store, "--since", at(6))) == len(failures(store, *EVER, "--limit", "2")) == 2


async def test_an_abort_with_a_reason_of_its_own_is_not_hidden_by_another_failure(store):
    await store.write(
        *[ran(1, "mix", parent=9, error="no flour"), ran(2, "bake", "ABORT", 9, "timed out", outputs="b")],
        *[ran(3, "pack", error="out of memory"), ran(4, "wrap", "ABORT", 3, "cancelled")],
    )
    assert [(each["message"], len(each["stale"])) for each in failures(store)] == [
        ("out of memory", 0),
        ("timed out", 1),
        ("no flour", 0),
    ]


async def test_a_run_that_began_before_a_failure_does_not_fix_it(store):
    await store.write(
        *[ran(1, "each", "START", 9), ran(2, "each", "START", 9)],
        *[ran(1, "each", parent=9, error="bad file", minute=3), ran(2, "each", "COMPLETE", 9, minute=4)],
    )
    assert [each["message"] for each in failures(store)] == ["bad file"]
    await store.write(ran(5, "each", "COMPLETE", 9))
    assert failures(store) == []


async def test_each_table_that_one_job_failed_to_write_is_stale(store):
    await store.write(*[ran(n, "load", error="disk full", outputs=name) for n, name in enumerate("abb", 1)])
    assert [(each["times"], [one["name"] for one in each["stale"]]) for each in failures(store)] == [
        (2, ["b"]),
        (1, ["a"]),
    ]


async def test_a_noisy_job_hides_no_failure_of_another(store):
    again = [run_event("FAIL", 2, f"2025-03-05T10:00:00.{n:04}Z", "noisy") for n in range(5001)]
    await live(store, ran(1, "early"), *again)
    result = invoke(store.settings.database_url.get_secret_value(), "failures", *EVER, "--json")
    assert ([each["job_name"] for each in json.loads(result.stdout)], result.stderr) == (
        ["noisy", "early"],
        "",
    )


async def test_what_is_stale_has_its_owners_until_it_is_written_again(store):
    def owned(name):
        return {"owners": [{"name": name}]}

    await store.write(
        ran(1, "load", "COMPLETE", inputs="a", outputs="b", job_facets={"ownership": facet(**owned("ann"))}),
        ran(2, "report", "COMPLETE", inputs="b", outputs=[table("c", ownership=owned("bob"))]),
        *[
            ran(3, "other", "COMPLETE", inputs="b", outputs="d"),
            ran(4, "other", "COMPLETE", inputs="x", outputs="d"),
        ],
        ran(5, "load", error="it never got as far as naming its output"),
    )
    [failure] = failures(store)
    assert [(each["name"], each["owners"]) for each in failure["stale"]] == [("b", ["ann"]), ("c", ["bob"])]
    assert "owned by bob" in output(store, "failures", *EVER)
    await store.write(ran(6, "load", "COMPLETE", inputs="a", outputs="b"))
    assert failures(store)[0]["stale"] == []
    assert "It has succeeded since" in output(store, "failures", *EVER)


async def test_an_edge_goes_in_the_window_in_which_it_stops_being_current(store):
    await store.write(
        *[copy("ab", "t", 1, 1), copy("ac", "t", 2, 10), copy("az", "t", 3, 11, "FAIL")],
        copy("a", "t", 4, 12, job="renamed"),
    )

    def edges(minute):
        found = json.loads(output(store, "changes", "--since", at(minute), "--json"))["edges"]
        return sorted((each["change"], each["source_name"]) for each in found if not each["is_first"])

    assert edges(0) == edges(5) == [("appeared", "c"), ("appeared", "z"), ("went", "b")]
    assert edges(12) == []


async def test_a_file_that_one_run_read_came_and_went_unless_that_run_failed(store):
    await store.write(
        *[copy([table(f"file{n}")], "t", n, n, "FAIL" if n == 3 else "COMPLETE") for n in range(1, 6)]
    )

    def went(minute):
        found = json.loads(output(store, "changes", "--since", at(minute), "--json"))["edges"]
        return sorted(each["source_name"] for each in found if each["change"] == "went")

    assert went(0) == ["file1", "file2", "file4"]
    assert went(3) == ["file2", "file4"]


async def test_an_edge_that_was_not_current_in_the_window_does_not_go(store):
    await apply(store, '[[dataset]]\nname = "e"\ntemporary = true')
    await store.write(
        *[copy("a", "t", 1, 1), copy("b", "t", 2, 2), copy("a", "t", 3, 10, "FAIL")],  # a rollback that fails
        *[
            copy("a", "e", 4, 6, job="load"),
            copy("c", "e", 5, 7, job="load"),
            copy("e", "u", 6, 8, job="publish"),
        ],
    )
    found = json.loads(output(store, "changes", "--since", at(5), "--json"))["edges"]
    assert {each["change"] for each in found} == {"appeared"}


async def test_an_empty_window_says_where_the_events_are(store):
    url = store.settings.database_url.get_secret_value()
    assert "No event is stored yet" in invoke(url, "failures").stderr
    await store.write(ran(1, "load", inputs="a", outputs="b"))
    for command in ("failures", "changes"):
        again = invoke(url, command).stderr.split("`")[1].split()
        assert again[:2] == ["ingester", command]
        assert ("load" if command == "failures" else "a -> b") in output(store, *again[1:])
    assert json.loads(invoke(url, "failures", "--json").stdout) == []


async def test_show_tells_jobs_from_datasets_and_says_when_it_cannot(store):
    await store.write(copy(["db.rye"], ["db.mix"], job="mix"), copy(["old.rye"], "", 2, job="q1"))
    await apply(store, "[[job]]\nname = 'q\\d'\nto_name = 'queries'")

    def kind(*arguments):
        return json.loads(output(store, "show", *arguments, "--json"))["kind"]

    assert [kind("mix"), kind("mix", "--kind", "dataset"), kind("queries")] == ["job", "dataset", "job"]
    assert kind(run_id(1)) == "run"
    assert "dataset  old.rye" in refusal(store, "show", "rye")
    assert "no dataset or job matches 'oats'" in refusal(store, "show", "oats")
    assert "no run has the id" in refusal(store, "show", run_id(7))


async def test_what_producers_send_reaches_the_terminal_as_text(store):
    text = " ".join(HOSTILE)
    await store.write(
        ran(1, text, "COMPLETE", inputs="a", outputs=[shaped({text: text, "id": "int"}, f"table {text}")]),
        ran(2, text, "COMPLETE", inputs=[text], outputs=[shaped({"id": text}, f"table {text}")]),
        ran(3, text, error=text),
    )
    asked = (
        ["failures", *EVER],
        ["changes", *EVER],
        ["show", run_id(3)],
        ["show", "table "],
        ["show", "31m", "--kind", "job"],
    )
    for arguments in asked:
        shown = output(store, *arguments)
        assert "[bold red]x[/]" in shown
        assert shown.replace("\n", "").isprintable()
