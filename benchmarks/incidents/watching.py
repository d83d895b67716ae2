"""Plays a pipeline's runs to the rules, in order of time, as the projector and its clock would."""

from bisect import bisect_right
from heapq import heappop, heappush
from itertools import pairwise

from benchmarks.incidents.site import Pipeline, Run
from ingester.rules.basics import NIL, Id, Time, grouped, id_of
from ingester.rules.incidents import LEAST_ALLOWANCE, MINUTE, Incident, late, rhythm, stuck, volume
from ingester.rules.incidents.late import Overdue, Scene, Watch

_OUR_DELAY = MINUTE // 6  # two looks at Kafka


class Watcher:
    def __init__(self, pipeline: Pipeline) -> None:
        self.opened: dict[Id, tuple[Time, Id, Incident]] = {}  # when, and about which table
        self._pipeline = pipeline
        self._sources = {each.id: each.source for each in pipeline.tables}
        self._times: dict[Id, list[Time]] = {each.id: [] for each in pipeline.tables}
        self._durations: dict[Id, list[int]] = {each.id: [] for each in pipeline.tables}
        self._dags = {each.id: id_of(each.dag) for each in pipeline.tables}
        self._watches: dict[Id, Watch] = {}
        self._suspects: dict[Id, stuck.Suspect] = {}
        self._open: dict[tuple[Id, str], Incident] = {}
        self._alarms: list[Time] = []

    def play(self) -> None:
        runs = self._pipeline.runs
        writes = grouped(
            sorted((r for r in runs if r.rows is not None), key=lambda r: r[1:3]), lambda r: r.table
        )
        # Nothing is late sooner than this after a write, so the rhythm need not be asked for in between.
        followed = {
            a
            for own in writes.values()
            for a, b in pairwise(own)
            if b.ended_at < a.ended_at + LEAST_ALLOWANCE
        }
        events = [(r.ended_at, True, r) for r in runs if r.ended_at]
        events += [
            (r.began_at, False, r) for r in runs if not r.ended_at or r.ended_at - r.began_at > stuck.SOONEST
        ]
        for at, is_end, run in sorted(events, key=lambda each: (each[0], not each[1])):
            while self._alarms and self._alarms[0] < at:
                self._ring(heappop(self._alarms))
            if not is_end:
                self._begin(run)
            elif run.rows is None:
                self._fail(run, at)
            else:
                self._write(
                    run, at, is_followed=run in followed or at < self._pipeline.since - 70 * 1440 * MINUTE
                )
        for table, own in writes.items():
            counted = [volume.Write(each.ended_at, each.top, each.rows) for each in own]
            self.opened |= {
                each.id: (each.opened_at, table, each) for each in volume.incidents(table, counted, 0)
            }

    def _begin(self, run: Run) -> None:
        open_run = stuck.OpenRun(run.began_at, run.top, run.table, False, None, run.began_at, [], False, NIL)
        for each in stuck.of_batch([open_run], self._durations[run.table][-stuck.RECENT :]):
            self._suspects.setdefault(run.table, each._replace(outputs=[run.table]))
            heappush(self._alarms, each.stuck_at)

    def _fail(self, run: Run, at: Time) -> None:
        self._suspects.pop(run.table, None)
        if (run.table, "failed") not in self._open:
            id = id_of(run.top, run.table)
            self._raise(
                run.table,
                Incident(id, "failed", id, id, None, id, at, at, None, "", None, [run.table], []),
                at,
            )

    def _write(self, run: Run, at: Time, *, is_followed: bool) -> None:
        table, times = run.table, self._times[run.table]
        times.append(at)
        self._durations[table].append(at - run.began_at)
        self._suspects.pop(table, None)
        self._watches.pop(table, None)
        if not is_followed and (expected := rhythm.learned(_history(times))):
            self._keep(late.watch(table, at, expected, at, None))
        for kind in ("late", "stuck", "failed") if self._open else ():
            if incident := self._open.pop((table, kind), None):
                self._release(incident._replace(closed_at=at), at)

    def _ring(self, now: Time) -> None:
        for table, suspect in list(self._suspects.items()):
            if suspect.stuck_at <= now and (table, "stuck") not in self._open:
                self._raise(table, stuck.incident(self._suspects.pop(table)), now)
        overdue = {
            table: Overdue(self._dags[table], now, suspect.stuck_at if suspect else None)
            for table, watch in self._watches.items()
            for suspect in [self._suspects.get(table)]
            if watch.check_at <= now
        }
        if not overdue:
            return
        troubles = grouped((e for e in self._open.values() if e.kind != "late"), lambda e: e.origins[0])
        scene = Scene(self._watches, overdue, {each: self._upstream(each) for each in overdue}, troubles)
        watches = late.judge(scene, now)
        for watch in watches.values():
            self._keep(watch)
        for table, watch in watches.items():
            if watch.has_its_own:
                self._raise(table, late.incident(watch), now)
            elif incident := self._open.pop((table, "late"), None):
                self._release(incident, now)

    def _upstream(self, table: Id) -> list[Id]:
        found: list[Id] = []
        while (source := self._sources[table]) and not (found and found[-1] in self._watches):
            found.append(table := source)
        return found

    def _keep(self, watch: Watch) -> None:
        self._watches[watch.node_id] = watch
        heappush(self._alarms, watch.check_at)

    def _raise(self, table: Id, incident: Incident, now: Time) -> None:
        self._open[table, incident.kind] = incident
        self.opened.setdefault(incident.id, (now + _OUR_DELAY, table, incident))

    def _release(self, incident: Incident, now: Time) -> None:
        for watch in [each for each in self._watches.values() if each.incident_id == incident.id]:
            self._keep(late.released(watch, incident, now))


def _history(times: list[Time]) -> rhythm.History:
    """What `writes.histories` loads."""
    recent = [times[-1]]
    for at in reversed(times):
        if at <= recent[-1] - rhythm.SPACING:
            recent.append(at)
            if len(recent) == rhythm.RECENT:
                break
    probes = [each for each in rhythm.PROBES if times[0] <= times[-1] - each < recent[-1]]
    return rhythm.History(
        recent[::-1], {each: times[bisect_right(times, times[-1] - each)] for each in probes}
    )
