import pytest

from ingester.http.tokens import add_token
from tests.http.gateway.support import Gateway, topics_only


@pytest.fixture(scope="package")
def gateway(kafka, tmp_path_factory):
    """One process for the quick tests, with a token for the bakery and small limits."""
    folder = tmp_path_factory.mktemp("gateway")
    tokens = folder / "tokens.toml"
    token = add_token(tokens, "bakery", ["bakery"], ["warehouse", "s3://bakery-*"])
    limits = {
        "max_event_bytes": 400_000,
        "topic_max_bytes": 300_000,
        "gateway_buffer_bytes": 400_000,
        "gateway_max_batch": 10,
        "gateway_max_requests": 8,
    }
    with topics_only(kafka.brokers, folder) as rig:
        yield Gateway(rig, token, gateway_tokens_file=tokens, **limits)


@pytest.fixture
def topics(kafka, tmp_path):
    with topics_only(kafka.brokers, tmp_path) as rig:
        yield rig
