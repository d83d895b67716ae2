"""The settings that decide what an event becomes. Workers that share a database must agree on them."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

MIB = 2**20


class Rules(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    validation: Literal["lenient", "strict"] = Field(
        "lenient",
        description="lenient repairs what real producers send; strict holds them to the specification.",
    )
    max_event_bytes: int = Field(
        32 * MIB, ge=1, le=200 * MIB, description="A larger message is a dead letter."
    )
    max_depth: int = Field(200, ge=8, le=400, description="An event nested more deeply is a dead letter.")
