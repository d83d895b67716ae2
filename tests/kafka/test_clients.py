"""librdkafka's properties pass through."""

from concurrent.futures import Future
from types import SimpleNamespace

import pytest
from confluent_kafka import OFFSET_INVALID, KafkaException

from ingester.kafka.clients import passed_through
from ingester.settings import Settings
from tests.worker.test_going_back import events


@pytest.mark.parametrize("name", ["file", "private.key.file", "jwt.template.file"])
def test_its_own_properties_that_name_a_file_are_left_alone(tmp_path, name):
    (secret := tmp_path / "secret").write_text("s3cret\n")
    own, passphrase = (
        f"sasl.oauthbearer.assertion.{name}",
        "sasl.oauthbearer.assertion.private.key.passphrase",
    )
    settings = Settings(kafka={own: str(secret), f"{passphrase}.file": str(secret)})

    assert passed_through(settings) == {own: str(secret), passphrase: "s3cret"}


def test_the_new_group_protocol(rig):
    for first in (0, 5):
        rig.produce(*events(first, first + 5))
        assert rig.ingest(kafka={"group.protocol": "consumer"}, streams=()) == {"stored": 5}

    group = rig.admin.client.describe_consumer_groups([rig.prefix])[rig.prefix].result()
    assert (group.type.name, rig.lag()) == ("CONSUMER", 0)


def test_an_answer_without_an_offset_is_a_failure_and_not_an_empty_log(rig, monkeypatch):
    rig.produce(*events(0, 1))
    (answer := Future()).set_result(SimpleNamespace(offset=OFFSET_INVALID, leader_epoch=None))
    monkeypatch.setattr(
        type(rig.admin.client), "list_offsets", lambda _, asked, **__: dict.fromkeys(asked, answer)
    )

    (log,) = rig.admin.logs([(rig.topic("events"), 0)], 10).values()
    assert isinstance(log, KafkaException)
    with pytest.raises(KafkaException):
        rig.progress()
