"""The settings of a running process: its batches, its HTTP server and its life."""

from typing import Literal

from pydantic import BaseModel, Field

from ingester.settings.parsing import MIB

BATCH_ROWS = 100_000


class ProcessSettings(BaseModel):
    processes: int = Field(
        1, ge=1, le=256, description="Worker processes to run as one unit; each can use a core."
    )
    batch_events: int = Field(2000, ge=1, description="The most messages in a batch.")
    batch_bytes: int = Field(4 * MIB, ge=1, description="A batch is closed once it holds this many bytes.")
    batch_rows: int = Field(
        BATCH_ROWS,
        ge=1,
        description="A batch that would write more rows than this takes several transactions.",
    )
    batch_linger: float = Field(
        0.05, ge=0, description="Seconds that a batch waits to fill; longer under load."
    )
    max_bytes_in_flight: int = Field(
        32 * MIB, ge=1, description="Reading stops while batches of this many bytes are unfinished."
    )

    listen: str | None = Field(
        None,
        pattern=r"^.+:\d{1,5}$",
        description="host:port for HTTP; 127.0.0.1:6066 or else a free port; gateway: 6067; serve: 6068.",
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
        "info", description="The lowest level that is logged: debug, info, warning or error."
    )
