"""A worker whose catalog is behind."""

import signal

import psutil

from ingester.worker.projector_process import ProjectorProcess
from tests.projector.scratch import assert_as_from_scratch
from tests.store.relations.build import copy
from tests.support.events import dataset, facet, run_event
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


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


async def busy_worker(store, rig):
    """Returns it and the process that makes its passes."""
    await store.write_facts(*(copy("a", "t", run) for run in range(1, 1100)))
    worker = rig.start()
    (process,) = await eventually(psutil.Process(worker.popen.pid).children, "a process for its passes")
    return worker, process


async def test_a_busy_workers_passes_get_a_process_that_dies_with_it_in_the_middle_of_one(store, rig):
    worker, process = await busy_worker(store, rig)
    async with store.connection.transaction():
        await store.connection.execute("LOCK store.node_states")
        await store.write_facts(copy("b", "t", 2000, 5))
        await eventually(lambda: store.value(WAITING), "a pass to wait")
        assert process.net_connections("tcp")
        worker.kill()
        await eventually(lambda: has_ended(process), "the process to end")
    await store.catch_up()
    await assert_as_from_scratch(store)


async def test_that_process_reaps_its_parser_when_it_is_closed(store):
    await store.write_facts(copy("a", "b", job_facets={"sql": facet(query="select x from a")}))
    before = set(psutil.Process().children(recursive=True))
    process = await ProjectorProcess.start(store.settings)
    assert await process.project()
    started = [each for each in psutil.Process().children(recursive=True) if each not in before]
    (parser,) = [each for each in started if each.ppid() in {other.pid for other in started}]
    await process.close()
    assert not parser.is_running()


async def test_a_worker_goes_on_without_that_process(store, rig):
    worker, process = await busy_worker(store, rig)
    process.kill()
    await store.write_facts(copy("b", "t", 2000, 5))
    current = "SELECT true FROM lineage.dataset_edges WHERE is_current AND source_name = 'b'"
    await eventually(lambda: store.value(current), "the catalog to catch up")
    assert "its process has ended" in worker.log
    assert await stop(worker) == 0


async def test_a_running_worker_reads_sql_in_a_process_that_ends_with_it(store, rig):
    await store.write_facts(copy("a", "b", job_facets={"sql": facet(query="select x from a")}))
    worker = rig.start()
    evidence = await eventually(lambda: store.value("SELECT evidence FROM lineage.column_edges"), "an edge")
    children = psutil.Process(worker.popen.pid).children()
    assert (evidence, len(children)) == ("sql", 1)
    worker.kill()
    await eventually(lambda: has_ended(children[0]), "the parser to end")
