"""The chart's TLS and password values, against servers that insist on them."""

# ruff: noqa: F401, F811 - the secured servers are fixtures of tests/security

from contextlib import closing
from urllib.parse import urlsplit

import pytest

from tests.helm.chart import render
from tests.helm.kubelet import Kubelet, values_for
from tests.security.broker import PASSWORD
from tests.security.conftest import authority, broker, stranger
from tests.security.test_postgres import server
from tests.support.events import run_event
from tests.support.rig import Rig
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

DATABASE = {"passwordKey": "password", "ca": {"secret": "ca"}}
TLS = {"enabled": True, "ca": {"secret": "ca"}}
KAFKA = {
    "mutual": {"tls": TLS | {"client": {"secret": "client"}}},
    "sasl": {"tls": TLS, "sasl": {"mechanism": "SCRAM-SHA-512", "secret": "user"}},
}


@pytest.fixture
def rig(broker, server, prefix, tmp_path):
    with closing(Rig(broker.brokers, server.url, prefix, tmp_path)) as rig:
        yield rig


@pytest.fixture
def kubelet(server, authority, stranger, tmp_path):
    client, password = authority.issue("root"), urlsplit(server.url).password
    secrets = {
        "postgres": {"url": server.url.replace(f":{password}", ""), "password": password},
        "ca": {"ca.crt": authority.certificate.read_text(), "other.crt": stranger.certificate.read_text()},
        "client": {"tls.crt": client.certificate.read_text(), "tls.key": client.key.read_text()},
        "user": {"username": "root", "password": PASSWORD},
    }
    with closing(Kubelet(tmp_path, secrets)) as kubelet:
        yield kubelet


@pytest.mark.parametrize("listener", KAFKA)
def test_a_worker_signs_in_with_the_mounted_secrets(listener, rig, broker, kubelet):
    kafka = KAFKA[listener] | {"brokers": broker.addresses[listener]}
    values = values_for(rig, kafka=kafka, database=DATABASE, migration={"enabled": False})
    kubelet.start(render(values=values).pods["worker"]).wait_until_ready()
    rig.produce(run_event(job=listener))
    wait_until(lambda: rig.query("SELECT 1 FROM lineage.jobs WHERE name = $1", listener), "the row")


def test_the_databases_certificate_is_checked(rig, kubelet):
    values = values_for(rig, database=DATABASE | {"ca": {"secret": "ca", "key": "other.crt"}})
    done = kubelet.run(render(values=values).pods["migration"])
    assert done.returncode == 1
    assert "certificate is not trusted" in done.stderr
