"""Wide events are written a few at a time, so that no transaction holds Postgres for long."""

from tests.support.events import dataset, run_event


def wide(number, outputs):
    return run_event(job=f"job_{number}", outputs=[dataset(f"{number}.{each}") for each in range(outputs)])


def test_a_batch_is_written_in_transactions_of_bounded_rows(rig):
    events = [wide(number, 20) for number in range(8)] + [wide(8, 100), wide(9, 101)]
    rig.produce(events, partition=0)  # one message, and so one batch

    outcomes = rig.ingest(batch_rows=200, max_event_datasets=100)

    transactions = rig.query("SELECT count(*) FROM store.events GROUP BY xmin::text")
    assert max(each["count"] for each in transactions) == 2
    assert (outcomes["stored"], outcomes["dead_letter"], rig.lag()) == (9, 1, 0)
    assert rig.count("run_outputs") == 260
    assert rig.query("SELECT reason, detail FROM lineage.dead_letters") == [
        {"reason": "too_large", "detail": "$ holds more than 100 datasets"}
    ]
