"""What a small batch gives rise to can be far larger than the batch, and is dealt with in portions."""

import pytest

from ingester.facets import parser_for
from ingester.kafka.avro.reading import AvroReader
from ingester.kafka.batches import MessageBatch
from ingester.kafka.publisher import Publisher
from ingester.model.events import Message
from ingester.model.letters import Letter
from ingester.settings.parsing import ParsingSettings
from ingester.store import runs, writer
from ingester.worker import split
from ingester.worker.batch import Batch
from ingester.worker.validate import validate
from tests.support.events import dataset, facet, run_event, run_id


def test_stream_records_are_published_in_portions(rig, monkeypatch):
    portions, publish = [], Publisher.publish

    async def measured(publisher, records):
        portions.append(sum(len(record.value) for record in records))
        await publish(publisher, records)

    monkeypatch.setattr(Publisher, "publish", measured)
    monkeypatch.setattr(split, "_MOST_WAITING", 500_000)
    rig.produce(run_event(job="j" * 10_000, inputs=[dataset(str(each)) for each in range(200)]))
    rig.ingest()

    assert sum(portions) > 2_000_000 and max(portions) < 520_000
    assert sorted(int(record["name"]) for record in rig.records("facets.input")) == list(range(200))


def test_a_name_too_long_to_repeat_is_left_out_of_the_records(rig):
    rig.produce(run_event(job="j" * 1_000_000, inputs=[dataset(str(each)) for each in range(300)]))
    rig.ingest()

    records = rig.records("facets.input")
    assert sorted(int(record["name"]) for record in records) == list(range(300))
    assert {(each["truncated"], each["run_id"], "job_name" in each) for each in records} == {
        (True, run_id(1), False)
    }
    assert [len(record["job_name"]) for record in rig.records("facets.run")] == [1_000_000]


async def test_runs_are_read_back_in_portions(store, monkeypatch):
    monkeypatch.setattr(runs, "_MOST_BYTES", 2500)
    await store.write(
        *(
            run_event("FAIL", each, run_facets={"errorMessage": facet(message="e" * 1000)})
            for each in range(7)
        )
    )
    late = store.arrivals(run_event("START", each) for each in (0, 1, 99, 2, 3, 4, 5, 6))  # 99 has no row

    portions = [some async for some in runs.run_records(store.database, [each.event for each in late])]

    assert [len(some) for some in portions] == [3, 3, 1]
    assert {run.run_id: run.error_message for some in portions for run in some} == {
        run_id(each): "e" * 1000 for each in range(7)
    }


@pytest.mark.parametrize(("count", "letters"), [(200, [("not_an_event", b"0")] * 200), (300, None)])
async def test_a_key_too_large_to_repeat_makes_one_letter_of_an_array(count, letters):
    array, batch = b"[%b]" % b",".join([b"0"] * count), Batch(MessageBatch())
    batch.fetched.messages = [Message("events", 0, 0, b"k" * 500_000, array, [("h", b"v" * 500_000)])]

    await validate(parser_for(ParsingSettings()), AvroReader(ParsingSettings(), None), batch)

    assert [(each.reason, each.value) for each in batch.letters] == (letters or [("too_large", array)])


async def test_letters_that_share_a_large_key_are_written_in_portions(store, monkeypatch):
    monkeypatch.setattr(writer, "_MOST_LETTER_BYTES", 2500)
    message = Message("events", 0, 0, b"k" * 1000, b"[0,0,0,0,0,0,0]")

    await store.writer.write_letters([Letter("not_an_event", "$", message, b"0", each) for each in range(7)])

    transactions = await store.rows("SELECT count(*) FROM store.dead_letters GROUP BY xmin::text ORDER BY 1")
    assert [each["count"] for each in transactions] == [1, 3, 3]
