"""openlineage-python, unmodified, set up as docs/how-to/producers.md says."""

import os

import pytest
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import (
    DatasetEvent,
    InputDataset,
    Job,
    JobEvent,
    OutputDataset,
    Run,
    RunEvent,
    RunState,
    StaticDataset,
)
from openlineage.client.facet_v2 import documentation_dataset, output_statistics_output_dataset, parent_run

from tests.clients.support import check_what_arrived, over_http, over_kafka
from tests.support.events import at, run_id


@pytest.fixture
def emit(monkeypatch):
    def with_config(path):
        for name in [name for name in os.environ if name.startswith("OPENLINEAGE_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("OPENLINEAGE_CONFIG", str(path))
        client = OpenLineageClient()
        for event in events():
            client.emit(event)
        client.close()

    return with_config


def events():
    parent = parent_run.ParentRunFacet(parent_run.Run(run_id(2)), parent_run.Job("scheduler", "nightly"))
    run, job = Run(run_id(1), {"parent": parent}), Job("bakery", "bake")
    counted = {"outputStatistics": output_statistics_output_dataset.OutputStatisticsOutputDatasetFacet(12)}
    flour, bread = (
        InputDataset("warehouse", "flour"),
        OutputDataset("warehouse", "bread", outputFacets=counted),
    )
    described = {"documentation": documentation_dataset.DocumentationDatasetFacet("Crème brûlée 🍮")}
    return [
        RunEvent(eventTime=at(0), eventType=RunState.START, run=run, job=job, inputs=[flour]),
        RunEvent(eventTime=at(1), eventType=RunState.RUNNING, run=run, job=job),
        RunEvent(eventTime=at(2), eventType=RunState.COMPLETE, run=run, job=job, outputs=[bread]),
        JobEvent(eventTime=at(3), job=Job("bakery", "slice"), inputs=[InputDataset("warehouse", "bread")]),
        DatasetEvent(eventTime=at(4), dataset=StaticDataset("warehouse", "recipes", facets=described)),
    ]


def test_its_kafka_transport(rig, tmp_path, emit):
    emit(over_kafka(rig, tmp_path, "Python"))
    check_what_arrived(rig)


def test_its_http_transport_with_an_api_key_and_gzip(rig, tmp_path, emit):
    emit(over_http(rig, tmp_path))
    check_what_arrived(rig)
