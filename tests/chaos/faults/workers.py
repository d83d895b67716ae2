"""Workers die, freeze, come and go."""

import signal
import time

import psutil

_EVENTS = "SELECT count(*) FROM lineage.events"


def kill_at_a_random_moment(scene):
    victim = _freeze_a_busy_worker(scene)
    _kill(scene, victim)
    return f"{victim.in_flight} batches were unfinished"


def kill_before_the_commit(scene):
    held, stored = _kill_before(scene, "sink")
    assert stored < held
    return f"{held - stored} events were read and not stored"


def kill_during_the_commit(scene):
    with scene.mid_transaction():
        victim = _freeze_a_busy_worker(scene)
        _kill(scene, victim)
    return f"{victim.in_flight} batches were unfinished"


def kill_between_commit_and_publish(scene):
    held, stored = _kill_before(scene, "split")
    assert stored == held
    return f"{held} events were stored and not published"


def kill_between_publish_and_offset(scene):
    held, stored = _kill_before(scene, "acknowledge")
    assert stored == held
    return f"{held} events were published and not acknowledged"


def a_worker_joins_and_another_leaves(scene):
    revoked = scene.logged("partitions revoked")
    scene.fleet.add()
    scene.feed_until(scene.fleet.is_complete, "the new worker to get partitions")
    assert scene.logged("partitions revoked") > revoked
    leaver = _freeze_a_busy_worker(scene)
    unfinished = leaver.in_flight
    assert scene.fleet.end(leaver, signal.SIGTERM) == 0
    assert leaver.in_flight == 0
    return f"the leaver drained {unfinished} batches"


def freeze_past_the_session_timeout(scene):
    victim = _freeze_a_busy_worker(scene)
    unfinished, others = victim.in_flight, {each.name for each in scene.fleet.live} - {victim.name}
    scene.feed_until(lambda: scene.fleet.members().keys() == others, "the group to expel the frozen worker")
    scene.wait(lambda: scene.lag() == 0, "the others to do its work")
    scene.feeder.feed(300)
    victim.signal(signal.SIGCONT)
    return f"it woke with {unfinished} batches that others had finished"


def kill_one_of_several_processes(scene):
    parent = scene.fleet.start_unwatched("--processes", "2")
    try:

        def have_joined():
            members = getattr(scene.fleet.group(), "members", ())
            return sum(each.client_id == "guest" for each in members) == 2 and scene.fleet.members()

        scene.feed_until(have_joined, "both processes to join")
        children = psutil.Process(parent.pid).children()
        victim = max(children, key=lambda each: each.memory_info().rss)  # not multiprocessing's helper
        scene.feeder.feed(600)
        victim.kill()
        assert parent.wait(120) == 1
    finally:
        parent.end()
    return "the other drained, and their parent ended"


def _choose_a_victim(scene):
    """A worker that has only the compacted topic, which is filled once, would never be busy."""
    fed = scene.topics[0]
    return scene.rng.choice(scene.wait(lambda: scene.fleet.readers(fed), f"a worker to read {fed}"))


def _freeze_a_busy_worker(scene):
    victim = _choose_a_victim(scene)
    time.sleep(scene.rng.uniform(0, 0.3))

    def caught():
        victim.freeze()
        if victim.in_flight:
            return True
        victim.signal(signal.SIGCONT)
        scene.feeder.feed(50)
        return False

    scene.wait(caught, "a worker to be busy")
    return victim


def _kill_before(scene, agent):
    """How many events were held in front of the agent, and how many of those were stored."""
    victim = _choose_a_victim(scene)
    victim.hold_before(agent)
    ids = set(scene.feed_until(lambda: victim.held, f"a batch to reach {agent}"))
    stored = scene.value(f"{_EVENTS} WHERE event_id = ANY ($1::uuid[])", ids)
    _kill(scene, victim)
    return len(ids), stored


def _kill(scene, victim):
    assert scene.fleet.end(victim, signal.SIGKILL) == -signal.SIGKILL
    scene.fleet.add()
