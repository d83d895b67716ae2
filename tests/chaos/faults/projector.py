"""The worker that is making a pass dies or freezes, at some stage of it."""

import asyncio
import signal
from contextlib import contextmanager

import asyncpg

from tests.chaos.scene import QUEUED

# Nearly every pass writes these, in this order. No batch does.
_TABLES = ("job_version_runs", "job_versions", "outputs", "output_intervals", "node_states")
_WAITING = """
    SELECT max(application_name) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE NOT granted AND relation = $1::text::regclass"""


def kill_the_projector(scene):
    with _mid_pass(scene) as (victim, table):
        assert scene.fleet.end(victim, signal.SIGKILL) == -signal.SIGKILL
    scene.fleet.add()
    return f"it was writing {table}"


def freeze_the_projector(scene):
    with _mid_pass(scene) as (victim, table):
        victim.freeze()
    assert scene.value(QUEUED)
    scene.wait(lambda: not scene.value(QUEUED), "another worker to take over")
    victim.signal(signal.SIGCONT)
    return f"it was writing {table}, and woke after another had done its work"


@contextmanager
def _mid_pass(scene):
    table = scene.rng.choice(_TABLES)
    with asyncio.Runner() as runner:
        connection = runner.run(asyncpg.connect(scene.postgres.admin_url))
        try:
            runner.run(connection.execute(f"BEGIN; LOCK store.{table} IN SHARE MODE"))
            name = scene.feed_until(lambda: scene.value(_WAITING, f"store.{table}"), "a pass to wait")
            yield next(each for each in scene.fleet.live if each.name == name), table
        finally:
            connection.terminate()
