"""The settings of Kafka, the topics, and the services that get or describe their records."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints, field_validator

from ingester.settings.parsing import MIB
from ingester.settings.targets import HttpSecret, Target

TopicName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]{1,200}$")]

STREAMS = ("runs", "facets.run", "facets.input", "facets.output", "facets.dataset")  # the split agent's
INCIDENTS = "incidents"
_EVERY_STREAM = (*STREAMS, INCIDENTS)


class KafkaSettings(BaseModel):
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
        "openlineage", description="The start of each topic's name, and the default consumer group."
    )
    topics: tuple[TopicName, ...] = Field(
        (), description="The topics of events; PREFIX.events by default. Sending goes to the first."
    )
    group: str | None = Field(None, min_length=1, description="The consumer group; PREFIX by default.")
    streams: tuple[str, ...] = Field(
        _EVERY_STREAM, description="The derived streams; none without the split agent."
    )

    stream_format: Literal["json", "avro"] = Field(
        "json", description="The format of the derived streams: json or avro."
    )
    schema_registry_url: HttpSecret | None = Field(
        None, description="A Confluent-compatible schema registry for Avro; it may hold user:password@."
    )
    schema_registry_ca_file: Path | None = Field(
        None, description="A PEM file of the authorities that may sign the schema registry's certificate."
    )
    targets: dict[TopicName, Target] = Field(
        {}, description="A backend that the forward topology delivers to, as name=URL."
    )

    create_topics: bool = Field(True, description="Create the topics that are missing.")
    topic_partitions: int = Field(12, ge=1, description="Partitions of each topic that is created.")
    topic_replication: int = Field(
        -1, description="Replicas of each topic that is created; -1 takes the broker's default."
    )
    topic_retention_hours: int = Field(
        168, description="Hours for which each topic that is created keeps records; -1 is for ever."
    )
    topic_max_bytes: int = Field(
        33 * MIB, ge=4096, description="The largest record, in bytes, that each topic that is created takes."
    )

    @field_validator("topic_replication", "topic_retention_hours")
    @classmethod
    def _keeps_something(cls, value: int) -> int:
        if value < 1 and value != -1:
            raise ValueError("must be at least 1, or -1")
        return value

    @field_validator("streams")
    @classmethod
    def _are_streams(cls, streams: tuple[str, ...]) -> tuple[str, ...]:
        if not set(streams) <= set(_EVERY_STREAM):
            raise ValueError(f"must be among {', '.join(_EVERY_STREAM)}")
        return streams
