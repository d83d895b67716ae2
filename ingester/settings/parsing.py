"""The settings that decide what an event becomes. Workers that share a database must agree on them."""

import sys
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

MIB = 2**20
_DEEPEST = 400

SECRET_KEYS = (
    *("*password*", "*passwd*", "*passphrase*", "*pwd", "pass", "*_pass", "*secret*", "*credential*"),
    *("*pass_word*", "*pass_phrase*"),
    *("*token", "*authorization", "*cookie", "*auth_user_info", "sig", "*amz_signature"),
    *("*api_key*", "*apikey*", "*access_key", "*accesskey", "*private_key*", "*account_key*"),
    *("*encryption_key", "*signing_key", "*fernet_key", "*keystore_key"),
    *("*master_key", "*symmetric_key", "*subscription_key", "*goog_signature"),
    *("*_pw", "*passcode", "*dbpass", "*sshpass", "*storepass", "*keypass"),
)
HARMLESS_KEYS = (
    *("*_count", "*_file", "*_path", "*_name", "*_type", "*_provider", "*_enabled", "*_at", "*_arn"),
    "*secretar*",
)

KeyPattern = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9*_. -]{1,100}$")]


class ParsingSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    validation: Literal["lenient", "strict"] = Field(
        "lenient",
        description="lenient repairs what real producers send; strict holds them to the specification.",
    )
    max_event_bytes: int = Field(
        32 * MIB,
        ge=1,
        le=200 * MIB,
        description="The largest message, in bytes; a larger one is a dead letter.",
    )
    max_depth: int = Field(
        200,
        ge=8,
        le=_DEEPEST,
        description="The deepest nesting of JSON in an event; a deeper one is a dead letter.",
    )
    max_event_datasets: int = Field(
        50_000,
        ge=0,
        description="The most datasets in an event; one with more is a dead letter. 0 is no limit.",
    )
    max_event_fields: int = Field(
        500_000,
        ge=0,
        description="The most fields in an event; one with more is a dead letter. 0 is no limit.",
    )
    max_event_edges: int = Field(
        500_000,
        ge=0,
        description="The most column edges in an event; one with more is a dead letter. 0 is no limit.",
    )
    facet_schemas: Path | None = Field(
        None, description="A folder of JSON Schemas to check facets against, by their _schemaURL."
    )

    mask: bool = Field(True, description="Mask passwords and other secrets in what is stored and published.")
    mask_keys: tuple[KeyPattern, ...] = Field(
        SECRET_KEYS, description="Keys whose values are masked; * stands for any text."
    )
    mask_extra_keys: tuple[KeyPattern, ...] = Field(
        (), description="Keys whose values are masked, on top of those in mask_keys."
    )
    mask_except_keys: tuple[KeyPattern, ...] = Field(
        HARMLESS_KEYS, description="Keys that are never masked, though they fit mask_keys or mask_extra_keys."
    )
    drop_facets: tuple[str, ...] = Field((), description="Facets that are left out of every event, by name.")
    ignore_jobs: tuple[str, ...] = Field(
        (), description="Jobs whose events are counted and skipped, as NAMESPACE/NAME; * stands for any text."
    )

    def without_limits(self) -> Self:
        """For events that are stored already, and so must not be refused under today's limits."""
        counts = dict.fromkeys(("max_event_datasets", "max_event_fields", "max_event_edges"), 0)
        return self.model_copy(update={"max_event_bytes": sys.maxsize, "max_depth": _DEEPEST, **counts})
