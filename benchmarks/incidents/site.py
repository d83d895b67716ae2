"""A seeded site: pipelines of tables, their runs, and their outages. It knows nothing of the rules."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from random import Random
from typing import Literal, NamedTuple

from benchmarks.incidents.schedules import RHYTHMS, ZONES, any_rhythm, slots
from ingester.rules.basics import HOUR, Id, Time, id_of
from ingester.rules.incidents import DAY, MINUTE, WEEK, as_time

Fault = Literal["stopped", "hung", "failed", "wrong size"]
_FAULTS: list[Fault] = ["stopped", "stopped", "hung", "failed", "wrong size"]
_BETWEEN_OUTAGES = 30 * DAY  # of a pipeline, on average
_FIRST_DAYS = datetime(2025, 9, 20, tzinfo=UTC), datetime(2026, 2, 1, tzinfo=UTC)  # the clocks change in both


class Table(NamedTuple):
    id: Id
    source: Id | None  # whose write it waits for
    dag: int
    duration: float
    rows: float


class Run(NamedTuple):
    began_at: Time
    ended_at: Time | None
    table: Id
    top: Id
    rows: int | None  # None unless it ended well


class Outage(NamedTuple):
    fault: Fault
    rhythm: str
    tables: set[Id]
    began_at: Time
    due_at: Time  # when the first write that it spoils would have ended
    until: Time  # when the pipeline has run well again


class Slot(NamedTuple):
    at: Time
    rhythm: str | None  # None for a rerun or a backfill


class Pipeline(NamedTuple):
    rhythm: str
    tables: list[Table]
    runs: list[Run]
    outages: list[Outage]
    since: Time  # it is judged from then, and has a history before
    until: Time


def pipelines(seed: int, tables: int, days: int) -> Iterator[Pipeline]:
    since = as_time(_FIRST_DAYS[seed % 2])
    for number in count():
        if not tables:
            return
        dice = Random(f"{seed} {number}")
        size = min(tables, dice.choice([1, 1, 2, 3, 4, 6]))
        tables -= size
        yield _pipeline(dice, size, since, since + days * DAY)


def _pipeline(dice: Random, size: int, since: Time, until: Time) -> Pipeline:
    rhythm = any_rhythm(dice)
    is_new = dice.random() < 0.1
    born = dice.randrange(since, until) if is_new else since - max(4 * WEEK, 9 * RHYTHMS[rhythm].period)
    plan = _plan(dice, rhythm, born, since, until + 40 * DAY * (RHYTHMS[rhythm].period >= WEEK) + 8 * DAY)
    shortest = min(RHYTHMS[each.rhythm].period or HOUR for each in plan if each.rhythm) if plan else HOUR
    tables = _tables(dice, size, shortest)
    delay = min(shortest / 20, 30 * MINUTE) * dice.random()  # the scheduler's, on average
    noise, growth, weekend, night = (
        dice.uniform(0.02, 0.3),
        dice.uniform(0, 1.1),
        *(dice.uniform(0.2, 1) for _ in "ab"),
    )

    runs: list[Run] = []
    outages: list[Outage] = []
    fault, victim, left, next_fault = None, None, 0, max(since, born) + dice.expovariate(1 / _BETWEEN_OUTAGES)
    regular = 0
    for slot in plan:
        regular += slot.rhythm is not None
        is_new_outage = (
            not fault and regular > 8 and slot.rhythm not in (None, "none") and next_fault < slot.at < until
        )
        if is_new_outage:
            fault, victim, left = dice.choice(_FAULTS), dice.choice(tables), dice.choice([1, 1, 2, 3, 5])
            victims = (
                {each.id for each in tables} if fault == "stopped" and dice.random() < 0.5 else {victim.id}
            )
            for each in tables:
                victims.update([each.id] * (each.source in victims and fault != "wrong size"))
            factor = dice.choice([0, 0, 0.01, 100])
        if fault and not slot.rhythm:
            continue
        start = slot.at + int(delay * dice.uniform(0, 2))
        season = (weekend if (slot.at // DAY) % 7 < 2 else 1) * (night if slot.at % DAY < 6 * HOUR else 1)
        ends: dict[Id | None, Time] = {None: start}
        for table in tables:
            began = ends[table.source]
            ended = ends[table.id] = began + int(table.duration * dice.lognormvariate(0, 0.15))
            scale = (
                season
                * dice.lognormvariate(0, noise)
                * math.exp(growth * (slot.at - since) / (until - since))
            )
            run = Run(
                began, ended, table.id, id_of(tables[0].id, table.dag, slot.at), int(table.rows * scale)
            )
            if not fault or not left or table.id not in victims:
                runs.append(run)
            elif table is victim and fault == "wrong size":
                runs.append(run._replace(rows=int(table.rows * scale * factor)))
            elif table is victim and (fault == "failed" or (fault == "hung" and is_new_outage)):
                runs.append(run._replace(ended_at=ended if fault == "failed" else None, rows=None))
        if is_new_outage and fault and slot.rhythm:
            outages.append(
                Outage(fault, slot.rhythm, victims, start, min(map(ends.__getitem__, victims)), 2**62)
            )
        if fault and (left := left - 1) < 0:
            outages[-1] = outages[-1]._replace(until=max(ends.values()))
            fault, next_fault = None, slot.at + dice.expovariate(1 / _BETWEEN_OUTAGES)
    return Pipeline(rhythm, tables, runs, outages, max(since, born), until)


def _tables(dice: Random, size: int, period: int) -> list[Table]:
    """Some are roots of one DAG, and some belong to another DAG that waits for their source."""
    tables: list[Table] = []
    for number in range(size):
        source = dice.choice(tables) if tables and dice.random() < 0.75 else None
        dag = 0 if source is None else source.dag if dice.random() < 0.7 else number
        duration = min(period / 12, HOUR) * dice.uniform(0.05, 1)
        tables.append(
            Table(dice.randbytes(16), source and source.id, dag, duration, 10 ** dice.uniform(3, 8))
        )
    return tables


def _plan(dice: Random, rhythm: str, born: Time, since: Time, until: Time) -> list[Slot]:
    """One pipeline in ten moves to another time, or another rhythm. All have reruns and backfills."""
    zone = dice.choice(ZONES)
    change = dice.randrange(max(born, since), until) if dice.random() < 0.1 and rhythm != "none" else until
    then = dice.choice([rhythm, rhythm, "hourly", "nightly", "five days a week"])
    plan = [Slot(at, rhythm) for at in slots(rhythm, zone, born, change, dice)]
    plan += [Slot(at, then) for at in slots(then, zone, change, until, dice)]
    for every, sizes in ((30 * DAY, range(1, 2)), (90 * DAY, range(10, 90))):
        at = born
        while plan and (at := at + int(dice.expovariate(1 / every))) < until:
            step = dice.randrange(MINUTE, 5 * MINUTE)
            plan += [Slot(at + n * step, None) for n in range(dice.choice(sizes))]
    return sorted(plan, key=lambda each: each.at)
