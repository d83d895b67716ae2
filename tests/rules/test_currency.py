from ingester.model import flags
from ingester.rules.basics import ALWAYS, NEVER
from ingester.rules.currency import Attempt, Deployment, Deployments, dead_ends, dropped, lives
from tests.rules.build import output


def attempt(output, began, ended, status="completed"):
    return Attempt(output, bytes([ended]), status, began, began, ended)


def test_edges_last_until_the_jobs_next_success():
    old, broken, new = (output(source=name) for name in (b"a", b"b", b"c"))
    assert lives([attempt(old, 0, 1), attempt(broken, 2, 3, "failed"), attempt(new, 4, 5)], {}, {}, {}) == {
        (old, "completed"): [(0, 5)],
        (broken, "failed"): [(2, 3)],
        (new, "completed"): [(4, NEVER)],
    }


def test_a_replacement_ends_only_what_was_last_seen_before_it_began():
    early, late, whole = output(b"early"), output(b"late"), output(b"whole", change=flags.OVERWRITE)
    found = lives([attempt(early, 0, 1), attempt(late, 0, 3), attempt(whole, 3, 9)], {}, {}, {})
    assert (found[early, "completed"], found[late, "completed"]) == ([(0, 9)], [(0, NEVER)])


def test_a_job_event_lasts_until_the_jobs_next_whatever_that_writes():
    assert lives([attempt(output(), 1, 1, "declared")], {b"bake": [1, 7]}, {}, {}) == {
        (output(), "declared"): [(1, 7)]
    }


def test_a_dataset_is_dropped_until_a_write_that_does_not_fail():
    drop, write = output(source=None, change=flags.DROP), output()
    attempts = [attempt(drop, 0, 1), attempt(write, 2, 3, "failed"), attempt(write, 4, 5)]
    assert dropped([*attempts, attempt(drop, 6, 7, "failed")]) == [(1, 4)]


def test_temporary_datasets_that_feed_only_each_other_lead_nowhere():
    ever = ALWAYS, NEVER
    onward = [(b"a", b"b", ever), (b"b", b"a", ever), (b"b", b"table", (3, 5))]
    idle = [(ALWAYS, 3), (5, NEVER)]
    assert dead_ends({b"a": [ever], b"b": [ever]}, onward, {}) == {b"a": idle, b"b": idle}


def test_the_instances_of_a_mapped_task_last_until_those_of_another_parent():
    north, south, east = (output(source=name) for name in (b"n", b"s", b"e"))
    runs = [(north, 1, b"monday"), (south, 2, b"monday"), (east, 8, b"tuesday")]
    found = lives([attempt(each, at, at)._replace(cohort=cohort) for each, at, cohort in runs], {}, {}, {})
    assert list(found.values()) == [[(1, 8)], [(2, 8)], [(8, NEVER)]]


def test_a_streams_edges_last_until_its_next_run_begins_however_long_that_runs():
    old = attempt(output()._replace(is_stream=True), 0, 4)
    deployments = Deployments([Deployment(4, old.run_id, 0), Deployment(900, b"next", 6)])
    assert list(lives([old], {}, {b"bake": deployments}, {}).values()) == [[(0, 6)]]
