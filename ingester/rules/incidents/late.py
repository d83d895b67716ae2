"""`late`: a write is overdue, and nothing else that is wrong explains it."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ingester.rules.basics import Id, Time, id_of
from ingester.rules.incidents import DAY, WEEK, Incident, spoken_span, spoken_time
from ingester.rules.incidents.rhythm import Expectation, allowance
from ingester.rules.staleness import generations

_MISSED_WRITES = 10  # after which, and a week at least, a dataset that nothing reads is retired


class Watch(NamedTuple):
    node_id: Id
    written_at: Time
    period: int
    expected_at: Time
    late_at: Time
    # The rest depends on the clock.
    check_at: Time
    incident_id: Id | None = None  # its own, or the one that explains it
    dag_id: Id | None = None  # that of its `Overdue`, while it has an incident
    is_retired: bool = False

    @property
    def own_id(self) -> Id:
        return id_of("late", self.node_id, self.written_at)

    @property
    def has_its_own(self) -> bool:
        return self.incident_id is not None and self.incident_id == self.own_id


class Overdue(NamedTuple):
    """What is known of a node whose alarm has rung."""

    dag_id: Id | None  # the topmost job above its last write, or that run if it has no parent
    read_at: Time | None
    stuck_at: Time | None  # when a run of the job that last wrote it will be


class Scene(NamedTuple):
    watches: Mapping[Id, Watch]  # of the overdue nodes, and of what lies around them
    overdue: Mapping[Id, Overdue]
    upstream: Mapping[Id, Collection[Id]]  # the nearest nodes that have a watch or a trouble
    troubles: Mapping[Id, Collection[Incident]]  # by origin, the open failures and stuck runs


def watch(node: Id, written_at: Time, expected: Expectation, now: Time, old: Watch | None) -> Watch:
    """The next write may be waiting in Kafka, so it is not late until all that was sent by now is stored."""
    new = Watch(node, written_at, *expected, max(expected.late_at, now))
    if old and old[:5] == new[:5]:
        return old
    is_still_overdue = old and old.written_at == written_at and new.late_at <= now
    return Watch._make([*new[:6], *old[6:]]) if old and is_still_overdue else new


def released(watch: Watch, incident: Incident, now: Time) -> Watch:
    """Once what held it up is fixed, it has as long again to follow as it had at first."""
    follows_in = watch.late_at - min(incident.began_at, watch.expected_at)
    excused = now if incident.closed_at is None else max(now, incident.closed_at + follows_in)
    return watch._replace(check_at=excused, incident_id=None, dag_id=None)


def unwatched(incident: Incident, next_write: Time | None) -> Incident | None:
    """For one whose write is no longer awaited. None if none is needed, or only its event came late."""
    if next_write is None or next_write <= incident.opened_at:
        return None
    return incident._replace(closed_at=next_write, origins=[])


def judge(scene: Scene, heard_until: Time) -> dict[Id, Watch]:
    """The overdue nodes' watches, as they are to be. Each is judged after those upstream of it."""
    watches, undecided = dict(scene.watches), set(scene.overdue)
    of_dags: dict[Id | None, dict[Id, Watch]] = {}  # for each incident, the first of its nodes

    def note(watch: Watch) -> None:
        if watch.dag_id and watch.incident_id:
            of_dags.setdefault(watch.dag_id, {}).setdefault(watch.incident_id, watch)

    for watch in sorted(
        (each for each in watches.values() if each.node_id not in undecided), key=_precedence
    ):
        note(watch)
    onward: dict[Id, list[Id]] = {node: [] for node in undecided}
    for node in undecided:
        for source in undecided.intersection(scene.upstream[node]):
            onward[source].append(node)
    for generation in generations(onward):
        # One that has its own incident keeps it, and does not join a sibling's.
        for watch in sorted((watches[node] for each in generation for node in each), key=_precedence):
            node = watch.node_id
            sources = [watches[id] for id in scene.upstream[node] if id in watches and id not in undecided]
            siblings = of_dags.get(scene.overdue[node].dag_id, {}).values()
            watches[node] = _judged(watch, scene, sources, siblings, heard_until)
            undecided.remove(node)
            note(watches[node])
    return {node: watches[node] for node in scene.overdue}


def incident(watch: Watch) -> Incident:
    every = spoken_span(watch.period).removeprefix("1 ")
    return Incident(
        id=watch.own_id,
        kind="late",
        subject_id=watch.node_id,
        job_id=None,
        node_id=watch.node_id,
        run_id=None,
        began_at=watch.expected_at,
        opened_at=watch.late_at,
        closed_at=None,
        summary=f"A write was due at {spoken_time(watch.expected_at)}. "
        f"One is expected every {every}, and the last was at {spoken_time(watch.written_at)}",
        detail=None,
        origins=[watch.node_id],
        rests_on=[],
    )


def retires_at(watch: Watch, overdue: Overdue) -> Time:
    used_at = max(watch.expected_at, overdue.read_at or watch.expected_at)
    return used_at + max(WEEK, _MISSED_WRITES * watch.period)


def _precedence(watch: Watch) -> tuple[bool, Time, Id]:
    return not watch.has_its_own, watch.expected_at, watch.node_id


def _judged(
    watch: Watch, scene: Scene, sources: Iterable[Watch], siblings: Iterable[Watch], heard_until: Time
) -> Watch:
    overdue, is_open = scene.overdue[watch.node_id], watch.has_its_own
    free = watch._replace(incident_id=None, dag_id=None, is_retired=False)
    if (retired_at := retires_at(watch, overdue)) <= heard_until:
        return free._replace(check_at=heard_until + DAY, is_retired=True)  # something may read it again

    # What it has been written in spite of is not what holds it up.
    causes = [
        (each.began_at, each.id)
        for node in [watch.node_id, *scene.upstream[watch.node_id]]
        for each in scene.troubles.get(node, ())
        if each.began_at >= watch.written_at or (each.kind == "stuck" and node == watch.node_id)
    ]
    awaited = [
        each
        for each in sources
        if watch.written_at < each.expected_at <= watch.late_at and not each.is_retired
    ]
    causes += [(each.expected_at, each.incident_id) for each in awaited if each.incident_id]
    if not causes and not is_open and (awaited or (overdue.stuck_at or heard_until) > heard_until):
        return free._replace(check_at=heard_until + allowance(watch.period) // 10)
    # They have missed the same run of their DAG if neither was written after the other was due.
    alike = (
        e for e in siblings if max(e.written_at, watch.written_at) < min(e.expected_at, watch.expected_at)
    )
    sibling = None if is_open else next((each.incident_id for each in alike), None)
    cause = min(causes)[1] if causes else sibling or watch.own_id
    return free._replace(check_at=retired_at, incident_id=cause, dag_id=overdue.dag_id)
