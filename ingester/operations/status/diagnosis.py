"""Turns two looks at Kafka and one at Postgres into figures, and names what is wrong."""

from dataclasses import dataclass, field

from ingester.kafka.admin import Progress, unstored
from ingester.operations.status.survey import DatabaseFacts, Sample
from ingester.settings import Settings
from ingester.store.gaps import StoredGap
from ingester.store.migrations import LATEST

_HOT = 3.0  # times the other partitions' mean


@dataclass
class Partition:
    topic: str
    partition: int
    worker: str | None
    start: int
    committed: int | None
    end: int
    lag: int


@dataclass
class Worker:
    id: str
    host: str
    partitions: int
    lag: int


@dataclass
class Group:
    name: str
    lag: int
    consumed_per_second: float
    produced_per_second: float
    catch_up_seconds: float | None  # None: never, at these rates
    skew: float | None  # the fullest partition against the mean
    workers: list[Worker]
    partitions: list[Partition]


@dataclass
class Report:
    problems: list[str] = field(default_factory=list)  # events are not getting through
    warnings: list[str] = field(default_factory=list)  # they are, but it is worth a look
    groups: list[Group] = field(default_factory=list)
    database: DatabaseFacts | None = None


def diagnose(
    settings: Settings,
    before: dict[str, Sample] | str,
    now: dict[str, Sample] | str,
    database: DatabaseFacts | str,
) -> Report:
    report = Report()
    if isinstance(now, str):
        report.problems.append(now)
    else:
        seen = {each.topic for sample in now.values() for each in sample.progress}
        report.problems += [
            f"topic {name} does not exist, or ACLs hide it"
            for name in settings.source_topics
            if name not in seen
        ]
        for name, sample in now.items():
            earlier = sample if isinstance(before, str) else before[name]
            report.groups.append(group := _measure(name, earlier, sample))
            _judge_flow(report, group, earlier, sample, settings.batch_events)
            _judge_offsets(report, group, sample, database)
            _judge_spread(report, group, settings.batch_events)
        _judge_topics(report, now)
    if isinstance(database, str):
        report.problems.append(database)
    else:
        report.database = database
        _judge_database(report, database)
    return report


def _measure(name: str, before: Sample, now: Sample) -> Group:
    owners = {owned: member.id for member in now.membership.members for owned in member.partitions}
    partitions = [
        Partition(e.topic, e.partition, owners.get(e[:2]), e.start, e.committed, e.end, e.lag)
        for e in sorted(now.progress)
    ]
    workers = [
        Worker(
            each.id, each.host, len(each.partitions), sum(p.lag for p in partitions if p.worker == each.id)
        )
        for each in now.membership.members
    ]
    seconds, pairs = (now.at - before.at) or 1, _pairs(before, now)
    consumed = sum(max(0, (new.committed or 0) - (old.end - old.lag)) for old, new in pairs) / seconds
    produced = sum(max(0, new.end - old.end) for old, new in pairs) / seconds
    lag, sizes = sum(each.lag for each in partitions), [each.end - each.start for each in partitions]
    catch_up = 0 if not lag else round(lag / (consumed - produced), 1) if consumed > produced else None
    skew = round(max(sizes) * len(sizes) / sum(sizes), 2) if sum(sizes) else None
    return Group(name, lag, round(consumed, 1), round(produced, 1), catch_up, skew, workers, partitions)


def _pairs(before: Sample, now: Sample) -> list[tuple[Progress, Progress]]:
    earlier = {each[:2]: each for each in before.progress}
    return [(earlier[each[:2]], each) for each in now.progress if each[:2] in earlier]


def _judge_flow(report: Report, group: Group, before: Sample, now: Sample, batch: int) -> None:
    pairs, seconds = _pairs(before, now), now.at - before.at
    stalled = {
        new[:2] for old, new in pairs if seconds and old.lag and new.lag and old.committed == new.committed
    }
    if not group.workers:
        report.problems.append(f"no worker is running in group {group.name}; {group.lag:,} messages wait")
    elif now.membership.rebalancing or before.membership.rebalancing:
        report.warnings.append(f"group {group.name} is rebalancing")
    else:
        for worker in group.workers:
            owned = {(each.topic, each.partition) for each in group.partitions if each.worker == worker.id}
            # A busy worker may serve one partition at a time, so only one that moves none is blocked.
            moved = any(old.committed != new.committed for old, new in pairs if new[:2] in owned)
            if owned & stalled and not moved:
                report.problems.append(
                    f"the worker on {worker.host} committed nothing in {seconds:.1f} s, with {worker.lag:,} "
                    f"messages waiting for group {group.name}; see its /readyz and its log"
                )
        if unowned := [each for each in group.partitions if each.worker is None and each.lag]:
            report.problems.append(f"no worker of group {group.name} reads {_names(unowned)}")
        behind = group.lag > 4 * batch * len(group.workers)  # more than is in flight
        if behind and 0 < group.consumed_per_second < group.produced_per_second:
            report.warnings.append(f"group {group.name} is falling behind; add workers, or look at Postgres")


def _judge_offsets(report: Report, group: Group, now: Sample, database: DatabaseFacts | str) -> None:
    if lost := [e for e in group.partitions if e.committed is not None and e.committed < e.start]:
        count = sum(each.start - (each.committed or 0) for each in lost)
        report.problems.append(
            f"Kafka deleted {count:,} offsets of {_names(lost)} before group {group.name} committed them; "
            "raise the topic's retention"
        )
    if beyond := [each for each in group.partitions if (each.committed or 0) > each.end and not each.worker]:
        report.problems.append(
            f"group {group.name} is past the end of {_names(beyond)}; Kafka has gone back in time"
        )
    if isinstance(database, str) or database.positions is None:
        return
    if behind := unstored(now.progress, database.positions):
        names = _names([each for each in group.partitions if (each.topic, each.partition) in behind])
        report.problems.append(
            f"the database lacks what group {group.name} has read of {names}; a running worker reads it again"
        )


def _judge_topics(report: Report, now: dict[str, Sample]) -> None:
    """A worker that starts creates them. One that runs may have been told to write fewer than we were."""
    missing = {name for each in now.values() if each.membership.members for name in each.missing_topics}
    (report.problems if report.problems else report.warnings).extend(
        f"topic {name} does not exist; a worker that writes to it waits until it is created"
        for name in sorted(missing)
    )


def _judge_spread(report: Report, group: Group, batch: int) -> None:
    if (spare := len(group.workers) - len(group.partitions)) > 0:
        report.warnings.append(
            f"group {group.name} has more workers than partitions; {spare} can get no work"
        )
    if len(group.partitions) > 1:
        *others, fullest = sorted(group.partitions, key=lambda each: each.end - each.start)
        size, rest = fullest.end - fullest.start, sum(each.end - each.start for each in others)
        if size > batch and size > _HOT * rest / len(others):
            report.warnings.append(
                f"{_names([fullest])} holds {size / (size + rest):.0%} of the messages, and only one "
                f"worker of group {group.name} can read it; look for a hot key"
            )


def _judge_database(report: Report, database: DatabaseFacts) -> None:
    if database.schema_version != LATEST:
        remedy = "run `ingester migrate`" if database.schema_version < LATEST else "upgrade the ingester"
        report.problems.append(f"the schema is at version {database.schema_version}, not {LATEST}; {remedy}")
    if database.read_only:
        report.problems.append("the database is read-only; is it a replica?")
    if left := database.rebuild:
        remedy = "start a worker, or run `ingester rebuild`"
        remedy = "run `ingester rebuild --mask` again" if left.masks else remedy
        outlook = f"now {left.step or 'starting'}" if left.is_running else remedy
        report.warnings.append(
            f"about {left.events_left:,} events are yet to be derived again, by version "
            f"{left.wanted_rules_version} of the rules; {outlook}"
        )
    if database.catalog:
        report.warnings += database.catalog.warnings()
    report.warnings += [
        f"role '{role}' holds a grant on schema lineage, but may read no namespace; "
        + ("revoke it" if role == "public" else "run `ingester grant` with --namespace or --all-namespaces")
        for role in database.roles_without_rights
    ]
    for gap in database.gaps:
        (report.warnings if gap.offsets is None else report.problems).append(
            f"{_loss(gap)}; once that is dealt with, run `ingester gaps acknowledge {gap.gap_id}`"
        )
    if count := sum(each.letters for each in database.recent_dead_letters):
        report.warnings.append(
            f"{count:,} dead letter{'s' * (count > 1)} in the last hour; see `ingester dlq list --since 1h`"
        )


def _loss(gap: StoredGap) -> str:
    where, group = f"{gap.kafka_topic}[{gap.kafka_partition}]", gap.consumer_group
    if gap.reason == "compacted":
        return (
            f"compaction removed messages of {where} before group {group} read them, within {gap.offsets:,} "
            f"offsets from {gap.first_offset}; set the topic's cleanup.policy to delete"
        )
    if gap.offsets is not None:
        return f"Kafka deleted {gap.offsets:,} offsets of {where} before group {group} read them"
    how = "truncated" if gap.reason == "truncated" else "deleted and created again"
    return f"{where} was {how}, and group {group} missed whatever it held from offset {gap.first_offset} on"


def _names(partitions: list[Partition]) -> str:
    return ", ".join(f"{each.topic}[{each.partition}]" for each in partitions)
