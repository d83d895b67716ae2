"""The settings of `ingester serve`."""

from pydantic import BaseModel, Field


class ServeSettings(BaseModel):
    serve_allow_anonymous: bool = Field(
        False, description="Let `serve` listen beyond loopback though anyone may read everything."
    )
    serve_connections: int = Field(8, ge=1, description="The most connections from `serve` to Postgres.")
    serve_timeout: float = Field(
        5, gt=0, le=3600, description="Seconds that a query may take; then it is cancelled, with a 503."
    )
    serve_wait: float = Field(
        2, gt=0, description="Seconds that a request may wait for a connection, before a 503."
    )
    serve_max_edges: int = Field(
        500,
        ge=1,
        le=1_000_000,
        description="The most edges in a graph of Marquez's API; four times that for fields.",
    )
