"""The settings of the HTTP gateway."""

from pathlib import Path

from pydantic import BaseModel, Field

from ingester.settings.parsing import MIB


class GatewaySettings(BaseModel):
    gateway_tokens_file: Path | None = Field(
        None, description="The gateway's token hashes and their namespaces; reloaded when it changes."
    )
    gateway_allow_anonymous: bool = Field(
        False, description="Let a gateway that has no tokens file listen beyond loopback."
    )
    gateway_max_batch: int = Field(
        1000, ge=1, le=100_000, description="The most events in one batch request to the gateway."
    )
    gateway_max_requests: int = Field(
        512, ge=1, description="The most requests that the gateway handles at once; more get a 503."
    )
    gateway_buffer_bytes: int = Field(
        64 * MIB,
        ge=1,
        description="The most bytes of large bodies that the gateway holds at once; more get a 503.",
    )
    gateway_timeout: float = Field(
        4,
        gt=0,
        le=300,
        description="Seconds that the gateway waits for validation and for Kafka, before a 503.",
    )
    gateway_body_timeout: float = Field(
        20, gt=0, description="Seconds that a request's body may take to reach the gateway."
    )
    gateway_idle_timeout: float = Field(
        75, gt=0, description="Seconds that the gateway waits for a connection's next request headers."
    )
