"""Each way of signing in to Kafka, and each way of getting it wrong."""

import pytest

from ingester.kafka.admin import Admin, KafkaUnreachable
from ingester.observability.errors import UserError
from ingester.settings import Settings
from tests.cli.test_run import one_line_error
from tests.security.broker import PASSWORD, as_variables
from tests.support.events import run_event

pytestmark = pytest.mark.slow


def with_certificate(broker, pair):
    return broker.settings("mutual", ssl_certificate_location=pair.certificate, ssl_key_location=pair.key)


@pytest.mark.parametrize("way", ["TLS", "mutual TLS", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_a_worker_reads_and_writes(secure_rig, broker, authority, tmp_path, way):
    (file := tmp_path / "password").write_text(f"{PASSWORD}\n")
    settings = {
        "TLS": broker.settings("tls"),
        "mutual TLS": with_certificate(broker, authority.issue("root")),
    }.get(way) or broker.sasl(way, sasl_password_file=file)
    secure_rig.produce(run_event(), b"not JSON")

    result = secure_rig.command("run", "--until-idle", log_level="debug", **as_variables(settings))

    assert result.returncode == 0, result.stderr
    assert (secure_rig.count("events"), len(secure_rig.records("runs"))) == (1, 1)
    assert len(list(secure_rig.messages("dead-letters"))) == 1
    assert PASSWORD not in result.stderr


def test_each_mistake_is_named_without_waiting(broker, authority, stranger):
    other_name = broker.addresses["tls"].replace("127.0.0.1", "localhost")
    mistakes = [
        (broker.settings("tls", ssl_ca_location=stranger.certificate), "certificate verify failed"),
        (
            broker.settings("tls", broker_address_family="v4") | {"brokers": other_name},
            "certificate verify failed",
        ),
        (broker.settings("tls", ssl_ca_location=broker.directory / "absent"), "ssl.ca.location failed"),
        (broker.settings("mutual"), "wants a client certificate"),
        (with_certificate(broker, stranger.issue("root")), "wants a client certificate"),
        (with_certificate(broker, authority.issue("a")._replace(key=authority.issue("b").key)), "mismatch"),
        (broker.sasl("PLAIN", sasl_password="s3cret"), "Invalid username or password"),
        (broker.sasl("SCRAM-SHA-512", sasl_password="s3cret"), "invalid credentials"),
        (broker.sasl(sasl_password_file=broker.directory / "absent"), "No such file"),
        (broker.settings("sasl"), "set sasl.mechanism"),
    ]
    for settings, words in mistakes:
        with pytest.raises(UserError, match=rf"^INGESTER_KAFKA_.*{words}") as raised:
            Admin(Settings(**settings)).reach(30)
        assert not isinstance(raised.value, KafkaUnreachable)
        assert "s3cret" not in str(raised.value)


def test_the_wrong_protocol_gets_a_hint(broker):
    with pytest.raises(KafkaUnreachable, match=r"security\.protocol"):
        Admin(Settings(**broker.settings("tls", security_protocol="PLAINTEXT"))).reach(2)


def test_a_worker_that_would_wait_for_ever_ends_on_one_line(secure_rig, broker, stranger):
    for settings in (broker.sasl(sasl_password="s3cret"), with_certificate(broker, stranger.issue("root"))):
        result = secure_rig.command("run", startup_timeout=0, **as_variables(settings))

        assert one_line_error(result).startswith(
            "error: INGESTER_KAFKA_* (--kafka): cannot sign in to Kafka: "
        )
        assert "s3cret" not in result.stderr
        assert len(result.stderr.splitlines()) < 8
