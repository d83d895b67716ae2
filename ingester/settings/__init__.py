"""Every setting, with its default and meaning. Flags, variables and the reference page all come from here."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from ingester.observability.errors import UserError
from ingester.settings.archive import ArchiveSettings
from ingester.settings.client import ClientSettings
from ingester.settings.database import DatabaseSettings
from ingester.settings.gateway import GatewaySettings
from ingester.settings.kafka import INCIDENTS, STREAMS, KafkaSettings
from ingester.settings.notifying import NotifyingSettings
from ingester.settings.parsing import MIB as MIB
from ingester.settings.parsing import ParsingSettings
from ingester.settings.process import ProcessSettings
from ingester.settings.serve import ServeSettings
from ingester.settings.targets import HttpSecret as HttpSecret
from ingester.settings.targets import Target as Target

Agent = Literal["validate", "merge", "sink", "split", "route", "forward", "publish"]

PIPELINES = (
    ("validate", "merge", "sink", "split", "publish"),
    ("validate", "merge", "sink", "publish"),
    ("validate", "route", "forward", "publish"),
)


class Settings(
    NotifyingSettings,
    ArchiveSettings,
    ClientSettings,
    ProcessSettings,
    ServeSettings,
    GatewaySettings,
    DatabaseSettings,
    KafkaSettings,
    ParsingSettings,
):
    agents: tuple[Agent, ...] = Field(
        ("validate", "merge", "sink", "split", "publish"), description="The agents that run, in order."
    )

    @field_validator("agents")
    @classmethod
    def _is_a_pipeline(cls, agents: tuple[Agent, ...]) -> tuple[Agent, ...]:
        if agents not in PIPELINES:  # any other would commit offsets for events that went nowhere
            raise ValueError(f"must be {' or '.join(str(list(each)) for each in PIPELINES)}")
        return agents

    @model_validator(mode="after")
    def _reads_nothing_it_writes(self) -> Self:
        if set(self.topics) & {self.topic(name) for name in (*STREAMS, INCIDENTS, "dead-letters")}:
            raise ValueError(f"{label('topics')} must not name a topic that the worker writes")
        return self

    def topic(self, suffix: str) -> str:
        return f"{self.prefix}.{suffix}"

    @property
    def source_topics(self) -> tuple[str, ...]:
        return self.topics or (self.topic("events"),)

    @property
    def stream_topics(self) -> dict[str, str]:
        """Those that the split agent writes."""
        return {each: self.topic(each) for each in self.streams if each in STREAMS and "split" in self.agents}

    @property
    def incidents_topic(self) -> str | None:
        return self.topic(INCIDENTS) if INCIDENTS in self.streams and "split" in self.agents else None

    @property
    def written_topics(self) -> tuple[str, ...]:
        """Those that ingestion cannot go on without."""
        return (*self.stream_topics.values(), self.topic("dead-letters"))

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
