import pytest

from ingester.kafka.admin import Admin
from ingester.kafka.clients import passed_through
from ingester.observability.errors import UserError
from ingester.settings.loading import load_settings


@pytest.fixture
def topology(tmp_path):
    def write(text):
        (tmp_path / "mine.toml").write_text(text)
        return str(tmp_path / "mine.toml")

    return write


def test_flags_beat_variables_and_variables_beat_the_file(topology):
    file = topology(
        'prefix = "file"\nbrokers = "file:1"\nbatch_events = 7\n[kafka]\nsasl.username = "file"\nretries = 3'
    )
    environment = {
        "INGESTER_PREFIX": "env",
        "INGESTER_BROKERS": "env:1",
        "INGESTER_KAFKA_SASL_USERNAME": "env",
    }

    settings = load_settings(
        {"prefix": "flag", "brokers": None, "kafka": ["client.id=a=b"]}, environment, file
    )

    assert (settings.prefix, settings.brokers, settings.batch_events) == ("flag", "env:1", 7)
    assert settings.kafka == {"sasl.username": "env", "retries": "3", "client.id": "a=b"}
    assert (settings.source_topics, settings.consumer_group) == (("flag.events",), "flag")


@pytest.mark.parametrize(
    ("flags", "environment"),
    [
        ({"topics": ["a", "b"]}, {}),
        ({"topics": ["a,b"]}, {}),
        ({}, {"INGESTER_TOPICS": "a, b"}),
        ({}, {"INGESTER_TOPICS": '["a", "b"]'}),
    ],
)
def test_several_values(flags, environment):
    assert load_settings(flags, environment).source_topics == ("a", "b")


@pytest.mark.parametrize("service", ["INGESTER", "INGESTER_GATEWAY", "INGESTER_KAFKA", "INGESTER_DATABASE"])
def test_variables_that_kubernetes_makes_for_a_service_are_no_settings(service):
    names = ["SERVICE_HOST", "SERVICE_PORT", "SERVICE_PORT_HTTP", "PORT", "PORT_80_TCP", "PORT_80_TCP_PORT"]
    assert load_settings({}, {f"{service}_{name}": "1" for name in names}) == load_settings({}, {})


@pytest.mark.parametrize(
    ("name", "nearest"),
    [
        ("DATABASE_PORT", "DATABASE_URL"),
        ("PORT", ""),
        ("GATEWAY_PORT", "GATEWAY_"),
        ("DATABASE_SERVICE_HOST", "DATABASE_"),
        ("LOCAL_POSTGRESS", "LOCAL_POSTGRES"),
    ],
)
def test_no_other_variable_is_passed_over(name, nearest):
    another_service = {"INGESTER_WEB_SERVICE_HOST": "10.0.0.1", "INGESTER_WEB_SERVICE_PORT": "80"}
    with pytest.raises(UserError, match=f"unknown setting INGESTER_{name}; did you mean INGESTER_{nearest}"):
        load_settings({}, {f"INGESTER_{name}": "5433", **another_service})


@pytest.mark.parametrize("name", ["topic_retention_hours", "topic_replication"])
def test_a_topic_that_would_keep_nothing_is_refused(name):
    assert getattr(load_settings({name: "-1"}, {}), name) == -1
    with pytest.raises(UserError, match=f"INGESTER_{name.upper()} .*must be at least 1, or -1"):
        load_settings({name: "0"}, {})


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('brokres = "s3cret"', r"unknown setting brokres in .*; did you mean brokers\?"),
        (
            'validation = "s3cret"',
            r"INGESTER_VALIDATION \(--validation\): Input should be 'lenient' or 'strict'",
        ),
        ('agents = ["validate", "publish"]', "INGESTER_AGENTS .*must be"),
        ('streams = ["s3cret"]', "INGESTER_STREAMS .*must be among"),
        ('topics = ["openlineage.runs"]', "must not name a topic that the worker writes"),
        ("prefix = s3cret", "cannot read .*line 1"),
    ],
)
def test_a_wrong_setting_is_named_and_its_value_is_not(topology, text, problem):
    with pytest.raises(UserError, match=problem) as caught:
        load_settings({}, {}, topology(text))
    assert "s3cret" not in str(caught.value)


def test_an_unknown_topology_lists_the_built_in_ones():
    with pytest.raises(UserError, match=r"neither a file nor one of default, .*sink-only"):
        load_settings({}, {}, "sink")


@pytest.mark.parametrize(
    "property",
    [
        "acks=1",
        "topic.request.required.acks=0",
        "enable.idempotence=false",
        "auto.offset.reset=latest",
        "isolation.level=read_uncommitted",
        "enable.auto.offset.store=true",
        "delivery.report.only.error=true",
    ],
)
def test_a_property_that_could_lose_events_is_refused(property):
    with pytest.raises(UserError, match="events could be lost"):
        passed_through(load_settings({"kafka": [property]}, {}))


def test_a_property_that_agrees_with_ours_is_allowed():
    assert passed_through(load_settings({"kafka": ["acks=-1", "linger.ms=5"]}, {})) == {"linger.ms": "5"}


def test_a_mistyped_property_is_named():
    settings = load_settings({"brokers": "127.0.0.1:1"}, {"INGESTER_KAFKA_SASL_PASWORD": "s3cret"})
    with pytest.raises(UserError, match=r"sasl\.pasword") as caught:
        Admin(settings)
    assert "s3cret" not in str(caught.value)
