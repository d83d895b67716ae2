"""A worker that is stopped while the catalog is behind."""

import signal

from tests.support.events import dataset, run_event
from tests.support.waiting import eventually

WAITING = "SELECT true FROM pg_locks WHERE NOT granted AND relation = 'store.node_states'::regclass"


async def stop(worker):
    worker.popen.send_signal(signal.SIGTERM)
    await eventually(lambda: worker.popen.poll() is not None, "the worker to end")
    return worker.popen.returncode


async def test_a_pass_that_is_cut_short_is_no_outage(store, rig):
    await store.write_facts(run_event(outputs=[dataset("loaves")]))
    async with store.connection.transaction():
        await store.connection.execute("LOCK store.node_states")
        worker = rig.start()
        await eventually(lambda: store.value(WAITING), "a pass to wait")
        assert await stop(worker) == 0
    assert "unavailable" not in worker.log


async def test_a_projector_that_fails_does_not_fail_the_stop(store, rig):
    await store.write_facts(run_event(outputs=[dataset("loaves")]))
    await store.connection.execute("ALTER TABLE store.node_states RENAME TO gone")
    worker = rig.start()
    await eventually(lambda: "The projector stopped" in worker.log, "the projector to fail")
    assert await stop(worker) == 0
    assert "The catalog is left to the next worker" in worker.log
