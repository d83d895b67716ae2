"""AWS's signer is replaced by one whose tokens Apache Kafka's own OAUTHBEARER listener accepts."""

import base64
import json
import sys
import time

import pytest

from ingester.kafka.admin import Admin
from ingester.kafka.msk import iam_properties
from ingester.observability.errors import UserError
from ingester.settings import Settings
from tests.support.events import run_event
from tests.support.waiting import wait_until

SIGNER = "aws_msk_iam_sasl_signer.MSKAuthTokenProvider"
LIFETIME = 3


class Signer:
    def __init__(self):
        self.regions = []
        self.broken = False

    def generate_auth_token(self, region):
        if self.broken:
            raise ValueError("s3cret")
        self.regions.append(region)
        now = time.time()
        parts = [{"alg": "none"}, {"sub": "root", "iat": now, "exp": now + LIFETIME}]
        encoded = [base64.urlsafe_b64encode(json.dumps(each).encode()).decode().rstrip("=") for each in parts]
        return ".".join([*encoded, ""]), int((now + LIFETIME) * 1000)


@pytest.fixture
def signer(monkeypatch):
    monkeypatch.setitem(sys.modules, SIGNER, signer := Signer())
    return signer


def on_msk(broker):
    kafka = {"ssl.ca.location": str(broker.authority.certificate)}
    return {"brokers": broker.addresses["sasl"], "msk_region": "eu-west-1", "kafka": kafka}


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, SIGNER, None)
    with pytest.raises(UserError, match=r"\[msk\] extra"):
        iam_properties("eu-west-1")


def test_without_credentials(signer):
    signer.broken = True
    with pytest.raises(UserError, match=r"^INGESTER_MSK_REGION .*\(ValueError\); check the AWS credentials$"):
        iam_properties("eu-west-1")


@pytest.mark.slow
def test_a_worker_signs_in(secure_rig, broker, signer):
    secure_rig.produce(run_event())

    assert secure_rig.ingest(**on_msk(broker))["stored"] == 1
    assert set(signer.regions) == {"eu-west-1"}


@pytest.mark.slow
def test_an_idle_client_renews_its_token_even_after_a_failure(broker, signer, caplog):
    admin = Admin(Settings(**on_msk(broker)))
    admin.reach(30)
    signer.broken = True
    wait_until(lambda: "cannot make a token" in caplog.text, "a renewal to fail")
    signer.broken, signer.regions = False, []
    wait_until(lambda: signer.regions, "the next renewal")

    wait_until(lambda: admin.client.poll(0) == 0, "the errors of the gap to be read")
    admin.ping(30)  # the first token is long dead
    assert "s3cret" not in caplog.text
