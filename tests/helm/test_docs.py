"""The examples in the Kubernetes page and the runbook work as written."""

import asyncio
import re

import yaml

from tests.helm.chart import ROOT, render
from tests.helm.kubelet import settings_of
from tests.support.events import run_event
from tests.support.waiting import eventually


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_example_values_give_settings_that_the_ingester_takes(tmp_path):
    examples = blocks("how-to/kubernetes.md", "yaml")
    secured, archiving, msk = (render(values=yaml.safe_load(each)) for each in examples)
    assert settings_of(archiving.pods["prune"], tmp_path).archive
    assert {settings_of(pod, tmp_path).drop_facets for pod in secured.pods.values()} == {
        ("spark.logicalPlan",)
    }
    assert settings_of(msk.pods["worker"], tmp_path).msk_region == "eu-west-1"


async def test_the_runbooks_queries_find_a_lock_and_a_busy_job(store):
    locks, hot_keys = blocks("how-to/runbook.md", "sql")

    async def we_are_named():
        await store.value("SELECT pg_stat_clear_snapshot()")
        return [row["blocked_by"] for row in await store.rows(locks)] == [[store.connection.get_server_pid()]]

    async with store.connection.transaction():
        await store.connection.execute("LOCK lineage.events")
        writing = asyncio.ensure_future(store.write(run_event()))
        await eventually(we_are_named, "the blocked write")
    await writing
    assert [(row["job_name"], row["events"]) for row in await store.rows(hot_keys)] == [("bake", 1)]
