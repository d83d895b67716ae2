"""Asking for testcontainers never gives local servers instead."""

import pytest

from tests.support.servers import kafka_for_tests, postgres_for_tests


@pytest.mark.parametrize("server", [kafka_for_tests, postgres_for_tests])
@pytest.mark.parametrize(
    ("variables", "problem"),
    [
        ({}, "no Docker engine answers"),
        ({"INGESTER_TEST_CONTAINERS": "yes"}, "must be 1 or 0"),
        ({"INGESTER_TEST_HOME": "elsewhere"}, "do not go together"),
    ],
)
def test_containers_that_cannot_be_had_fail_the_test(server, variables, problem, monkeypatch, tmp_path):
    no_engine = {"DOCKER_HOST": f"unix://{tmp_path}/none.sock", "INGESTER_TEST_CONTAINERS": "1"}
    for name, value in (no_engine | {"INGESTER_TEST_HOME": ""} | variables).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(pytest.fail.Exception, match=problem), server(tmp_path):
        pass
