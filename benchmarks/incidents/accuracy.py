"""Scores the incidents of a simulated site against its outages. It needs no server."""

from collections import Counter
from dataclasses import dataclass, field

from benchmarks.incidents.schedules import RHYTHMS
from benchmarks.incidents.site import Pipeline, pipelines
from benchmarks.incidents.watching import Watcher
from ingester.rules.incidents import MINUTE, WEEK


@dataclass
class Score:
    outages: Counter[tuple[str, str]] = field(default_factory=Counter)  # by fault and rhythm
    in_time: Counter[tuple[str, str]] = field(default_factory=Counter)
    never: Counter[tuple[str, str]] = field(default_factory=Counter)
    doubled: Counter[tuple[str, str]] = field(default_factory=Counter)  # outages with several incidents
    false: Counter[tuple[str, str]] = field(default_factory=Counter)  # by kind and rhythm
    table_weeks: float = 0

    @property
    def false_rate(self) -> float:
        """For each 100 tables a week."""
        return 100 * self.false.total() / self.table_weeks

    def add(self, pipeline: Pipeline) -> None:
        watcher = Watcher(pipeline)
        watcher.play()
        unexplained = list(watcher.opened.values())
        for outage in pipeline.outages:
            own = [
                (at, table, incident)
                for at, table, incident in unexplained
                if table in outage.tables
                and outage.began_at <= at <= outage.until
                and (incident.kind == "volume") == (outage.fault == "wrong size")
            ]
            unexplained = [each for each in unexplained if each not in own]
            key, deadline = outage[:2], outage.due_at + max(RHYTHMS[outage.rhythm].period // 4, 15 * MINUTE)
            self.outages[key] += 1
            self.in_time[key] += any(at <= deadline for at, _, _ in own)
            self.never[key] += not own
            self.doubled[key] += len(own) > 1
        for at, _, incident in unexplained:
            self.false[incident.kind, pipeline.rhythm] += pipeline.since <= at < pipeline.until
        self.table_weeks += len(pipeline.tables) * (pipeline.until - pipeline.since) / WEEK


def score(seeds: list[int], tables: int, days: int) -> Score:
    found = Score()
    for seed in seeds:
        for each in pipelines(seed, tables, days):
            found.add(each)
    return found
