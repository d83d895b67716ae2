"""Lateness goes by how far workers have read Kafka."""

import pytest

from tests.incidents.support import HOUR, Clock, open_ones
from tests.support.waiting import eventually


async def test_a_running_worker_finds_what_is_late_and_then_its_write(store, rig):
    clock = Clock()
    rig.produce(*clock.regular("a", "t", 2 * HOUR))
    rig.start(check_interval=0.2)
    assert await eventually(lambda: open_ones(store), "the table to be late") == [("late", "t")]

    rig.produce(*clock.run("a", "t", 0))
    await eventually(lambda: store.value("SELECT closed_at FROM lineage.incidents"), "it to close")


@pytest.mark.parametrize(("ago", "expected"), [(10, []), (2 * HOUR, [("late", "t")])])
def test_a_backlog_of_many_batches_opens_only_what_is_late_at_its_end(rig, ago, expected):
    events = Clock().regular("a", "t", ago, times=40)
    rig.produce(*sorted(events, key=lambda each: each["eventTime"]), partition=1)

    rig.ingest(batch_events=4, check_interval=0.05)

    assert [
        tuple(each.values()) for each in rig.query("SELECT kind, name FROM lineage.incidents")
    ] == expected
