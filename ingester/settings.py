"""Every setting, with its default and meaning. Flags, variables and the reference page all come from here."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, StringConstraints, field_validator, model_validator

from ingester.errors import UserError
from ingester.events.rules import MIB, Rules
from ingester.events.streams import STREAMS
from ingester.targets import HttpSecret, Target

TopicName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]{1,200}$")]
Agent = Literal["validate", "merge", "sink", "split", "route", "forward", "publish"]

PIPELINES = (
    ("validate", "merge", "sink", "split", "publish"),
    ("validate", "merge", "sink", "publish"),
    ("validate", "route", "forward", "publish"),
)


class Settings(Rules):
    agents: tuple[Agent, ...] = Field(
        ("validate", "merge", "sink", "split", "publish"), description="The agents that run, in order."
    )

    brokers: str | None = Field(None, description="Kafka's bootstrap servers, as host:port,host:port.")
    kafka: dict[str, str] = Field(
        {},
        repr=False,
        description="A librdkafka property, as name=value; name.file=PATH reads it from a file.",
    )
    msk_region: str | None = Field(
        None, pattern=r"^[a-z0-9-]+$", description="Sign in to Amazon MSK with IAM, in this region (untried)."
    )
    prefix: TopicName = Field(
        "openlineage", description="Starts the name of each topic, and names the group."
    )
    topics: tuple[TopicName, ...] = Field((), description="The topics to read; PREFIX.events by default.")
    group: str | None = Field(None, min_length=1, description="The consumer group; PREFIX by default.")
    streams: tuple[str, ...] = Field(STREAMS, description="The derived streams that the split agent writes.")

    stream_format: Literal["json", "avro"] = Field("json", description="How the derived streams are written.")
    schema_registry_url: HttpSecret | None = Field(
        None, description="A Confluent-compatible schema registry for Avro; it may hold user:password@."
    )
    schema_registry_ca_file: Path | None = Field(
        None, description="The authorities that it is checked against."
    )
    targets: dict[TopicName, Target] = Field(
        {}, description="A backend that the forward topology delivers to, as name=URL."
    )

    create_topics: bool = Field(True, description="Create the topics that are missing.")
    topic_partitions: int = Field(12, ge=1, description="Partitions of a topic that we create.")
    topic_replication: int = Field(-1, ge=-1, description="Its replicas; -1 takes the broker's default.")
    topic_retention_hours: int = Field(168, ge=-1, description="How long it keeps records; -1 is for ever.")
    topic_max_bytes: int = Field(33 * MIB, ge=4096, description="Its limit on the size of a record.")

    database_url: SecretStr | None = Field(None, description="Postgres, as postgresql://user@host/database.")
    database_url_file: Path | None = Field(
        None, description="A file that holds the URL, if that is not set; read again for each connection."
    )
    database_password_file: Path | None = Field(
        None, description="A file that holds the password, read again for each connection."
    )
    database_timeout: float = Field(
        60, gt=0, description="Seconds before a silent connection is given up; doubled on each retry."
    )
    migrate: bool = Field(True, description="Bring the database's schema up to date at start.")

    batch_events: int = Field(2000, ge=1, description="The most messages in a batch.")
    batch_bytes: int = Field(8 * MIB, ge=1, description="A batch is closed once it holds this many bytes.")
    batch_linger: float = Field(
        0.05, ge=0, description="Seconds that a batch waits to fill; longer under load."
    )
    max_bytes_in_flight: int = Field(
        32 * MIB, ge=1, description="Reading stops while batches of this many bytes are unfinished."
    )

    gateway_tokens_file: Path | None = Field(
        None, description="The gateway's token hashes and their namespaces; reloaded when it changes."
    )
    gateway_allow_anonymous: bool = Field(
        False, description="Let a gateway that has no tokens file listen beyond loopback."
    )
    gateway_max_batch: int = Field(1000, ge=1, le=100_000, description="The most events in one request.")
    gateway_max_requests: int = Field(512, ge=1, description="Requests in hand at once; more get a 503.")
    gateway_buffer_bytes: int = Field(
        64 * MIB, ge=1, description="Bytes of large bodies in hand at once; more get a 503."
    )
    gateway_timeout: float = Field(
        4, gt=0, le=300, description="Seconds to wait for a check and for Kafka, before a 503."
    )
    gateway_body_timeout: float = Field(20, gt=0, description="Seconds that a body may take to arrive.")
    gateway_idle_timeout: float = Field(
        75, gt=0, description="Seconds that a connection may take to send its next request's headers."
    )

    listen: str | None = Field(
        None,
        pattern=r"^.+:\d{1,5}$",
        description="host:port for HTTP; 127.0.0.1:6066 or else a free port; for a gateway, 127.0.0.1:6067.",
    )
    startup_timeout: float = Field(
        15, ge=0, description="Seconds that Kafka has to answer at start; 0 waits for ever."
    )
    drain_timeout: float = Field(25, gt=0, description="Seconds that unfinished work gets after SIGTERM.")
    check_interval: float = Field(
        5, gt=0, description="Seconds between looks at Kafka and Postgres, for lag and /readyz."
    )
    stuck_timeout: float = Field(
        120, gt=0, description="/healthz fails once Kafka has not been polled for this many seconds."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="The least that is logged."
    )

    @field_validator("agents")
    @classmethod
    def _is_a_pipeline(cls, agents: tuple[Agent, ...]) -> tuple[Agent, ...]:
        if agents not in PIPELINES:  # any other would commit offsets for events that went nowhere
            raise ValueError(f"must be {' or '.join(str(list(each)) for each in PIPELINES)}")
        return agents

    @field_validator("streams")
    @classmethod
    def _are_streams(cls, streams: tuple[str, ...]) -> tuple[str, ...]:
        if not set(streams) <= set(STREAMS):
            raise ValueError(f"must be among {', '.join(STREAMS)}")
        return streams

    @model_validator(mode="after")
    def _reads_nothing_it_writes(self) -> Self:
        if set(self.topics) & {self.topic(name) for name in (*STREAMS, "dead-letters")}:
            raise ValueError(f"{label('topics')} must not name a topic that the worker writes")
        return self

    def topic(self, suffix: str) -> str:
        return f"{self.prefix}.{suffix}"

    @property
    def source_topics(self) -> tuple[str, ...]:
        return self.topics or (self.topic("events"),)

    @property
    def consumer_group(self) -> str:
        return self.group or self.prefix

    @property
    def groups(self) -> dict[str, str | None]:
        """Each consumer group that this topology runs, and the forwarding target that it is for."""
        if "forward" not in self.agents:
            return {self.consumer_group: None}
        if not self.targets:
            raise UserError(f"{label('targets')} is not set, and the forward topology needs at least one")
        return {f"{self.consumer_group}.forward.{name}": name for name in self.targets}


def label(name: str) -> str:
    """How an error names a setting."""
    return f"INGESTER_{name.upper()} (--{name.replace('_', '-')})"


def missing(name: str) -> UserError:
    return UserError(
        f'{label(name)} is not set; for local servers: ingester local up; eval "$(ingester local env)"'
    )


def read_secret(path: Path, setting: str) -> str:
    try:
        return path.read_text().rstrip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not text"
        raise UserError(f"{setting}: cannot read {path}: {reason}") from None
