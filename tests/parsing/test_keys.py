import pytest
from openlineage.client import event_v2 as ol
from openlineage.client.facet_v2 import parent_job, parent_run
from openlineage.client.transport.kafka import KafkaConfig, KafkaTransport

from ingester.parsing.keys import event_key
from tests.support.events import at, encode, run_event, run_id


def test_keys_are_those_of_the_official_python_client(rig):
    def run(run_facets=None, job_facets=None):
        job = ol.Job("spark", "größe/1", job_facets)
        return ol.RunEvent(eventTime=at(0), run=ol.Run(run_id(1), run_facets), job=job)

    parent = parent_run.Run(run_id(2)), parent_run.Job("airflow", "dag.task")
    root = parent_run.Root(parent_run.RootRun(run_id(3)), parent_run.RootJob("airflow", "dag"))
    job_parent = parent_job.ParentJobFacet(job=parent_job.ParentJobFacetJob("cron", "nightly"))
    events = [
        run(),
        run({"parent": parent_run.ParentRunFacet(*parent)}, {"parent": job_parent}),
        run({"parent": parent_run.ParentRunFacet(*parent, root)}),
        run(None, {"parent": job_parent}),
        ol.JobEvent(eventTime=at(0), job=ol.Job("dbt", "model", {"parent": job_parent})),
        ol.DatasetEvent(eventTime=at(0), dataset=ol.StaticDataset("s3://lake", "orders")),
    ]
    rig.admin.ensure_topics([rig.topic("events")])
    transport = KafkaTransport(
        KafkaConfig({"bootstrap.servers": rig.brokers}, rig.topic("events"), flush=False)
    )
    for event in events:
        transport.emit(event)
    assert transport.close(60)

    messages = list(rig.messages("events"))
    assert len({message.key() for message in messages}) == len(events)
    assert [event_key(message.value()) for message in messages] == [message.key() for message in messages]


@pytest.mark.parametrize(
    "facets",
    [
        ["no", "object"],
        {"parent": "text"},
        {"parent": {"job": {"name": 7}}},
        {"parent": None, "n": float("nan")},
    ],
)
def test_a_parent_that_cannot_be_read_leaves_the_events_own_job(facets):
    assert event_key(encode(run_event(run_facets=facets))) == b"run:bakery/bake"


def test_a_lone_surrogate_in_a_name_still_gives_a_key():
    assert event_key(encode(run_event(job="a\ud800"))).decode() == "run:bakery/a\ufffd"
