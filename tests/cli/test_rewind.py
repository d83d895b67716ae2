import asyncio
import subprocess
from datetime import UTC, datetime

import pytest
from confluent_kafka import Producer, TopicPartition

from ingester.kafka import groups
from ingester.local.postgres import Postgres
from ingester.observability.errors import UserError
from tests.support.events import at, dataset, encode, facet, run_event
from tests.support.servers import fresh_database
from tests.support.store import fingerprints, open_store
from tests.support.waiting import wait_until


def committed(rig):
    return [each.committed for each in sorted(rig.progress())]


def history(kind, minute, runs):
    return [
        run_event(
            kind,
            run,
            at(minute + run % 5),
            f"job {run % 3}",
            inputs=[dataset(f"table {run % 4}")],
            outputs=[dataset(f"table {run % 7 + 4}", facets={"note": facet(text=f"{kind} {run}")})],
        )
        for run in runs
    ]


async def rows(database_url):
    async with open_store(database_url) as store:
        return await fingerprints(store.connection)


@pytest.mark.slow
def test_a_restore_and_a_rewind_give_the_same_rows(rig, postgres, tmp_path):
    programs = getattr(postgres, "bin", None) or Postgres(tmp_path).bin
    rig.produce(*history("START", 0, range(20)), partition=0)
    rig.ingest()
    before_backup = datetime.now(UTC)
    rig.produce(*history("START", 0, range(20, 40)), b"not JSON", partition=1)
    rig.ingest()
    subprocess.run([programs / "pg_dump", "-Fc", "-f", tmp_path / "backup", rig.database_url], check=True)
    rig.produce(*history("COMPLETE", 10, range(30)), b"nor this", partition=0)
    rig.produce(*history("FAIL", 20, range(25, 50)), partition=1)
    rig.ingest()
    wanted = asyncio.run(rows(rig.database_url))

    for to, again in ((before_backup.isoformat(), 20), ("earliest", 40)):
        with fresh_database(postgres) as restored:
            subprocess.run([programs / "pg_restore", "-e", "-d", restored, tmp_path / "backup"], check=True)
            assert asyncio.run(rows(restored)) != wanted

            assert rig.command("rewind", "--to", to).returncode == 0
            outcomes = rig.ingest(database_url=restored)

            assert outcomes == {"stored": 55, "redelivered": again, "dead_letter": 2}
            assert asyncio.run(rows(restored)) == wanted


def test_a_rewind_goes_by_timestamps_and_never_forward(rig):
    def plan(second):
        to = None if second is None else datetime.fromtimestamp(now + second, UTC)
        return [each[1:] for each in sorted(groups.plan_rewind(rig.admin, rig.progress(), to))]

    now, topic = int(datetime.now(UTC).timestamp()) - 60, rig.topic("events")
    rig.admin.ensure_topics([topic])
    producer = Producer({"bootstrap.servers": rig.brokers, "enable.idempotence": True})
    producer.list_topics(topic, timeout=60)
    for partition in (0, 1):
        for second in range(6):
            producer.produce(topic, encode(run_event()), partition=partition, timestamp=(now + second) * 1000)
    assert producer.flush(60) == 0
    assert plan(None) == []  # a group that has read nothing
    groups.rewind(rig.admin, rig.prefix, [groups.Move(topic, p, 0, to, False) for p, to in ((0, 6), (1, 2))])

    assert plan(1) == [(0, 6, 1, False), (1, 2, 1, False)]
    assert plan(4) == [(0, 6, 4, False)]
    assert plan(50) == []
    assert plan(-2 * now) == plan(None) == [(0, 6, 0, False), (1, 2, 0, False)]
    for deletion in rig.admin.client.delete_records([TopicPartition(topic, 0, 3)]).values():
        deletion.result()
    assert plan(1) == [(0, 6, 3, True), (1, 2, 1, False)]

    result = rig.command("rewind", "--to=earliest")
    assert f"Rewound {rig.prefix} by 5 offsets." in result.stdout
    assert "Kafka has deleted older messages" in result.stderr
    assert committed(rig) == [3, 0]


@pytest.mark.slow
def test_refusals_and_a_dry_run_move_nothing(rig):
    rig.produce(run_event(), partition=0)
    assert "has no offsets" in rig.command("rewind", "--to=earliest").stderr
    assert rig.command("rewind", "--to=soon").returncode == 2
    worker = rig.start()
    wait_until(lambda: rig.lag() == 0, "the worker to commit")

    refused, dry = rig.command("rewind", "--to=1h"), rig.command("rewind", "--to=1h", "--dry-run")
    assert (refused.returncode, dry.returncode) == (1, 0)
    assert "has 1 running worker; stop them all first" in refused.stderr
    assert f"Would rewind {rig.prefix} by 1 offset" in dry.stdout
    with pytest.raises(UserError, match="a worker has joined it"):  # as if it had come after the check
        groups.rewind(rig.admin, rig.prefix, groups.plan_rewind(rig.admin, rig.progress(), None))

    assert worker.stop() == 0
    assert rig.command("rewind", "--to=1h", "--dry-run").returncode == 0
    assert committed(rig)[0] == 1
