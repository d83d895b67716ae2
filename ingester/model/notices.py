"""What is known of an incident while people are told of it. Times are Unix times, by Postgres's clock."""

from typing import Literal, NamedTuple
from uuid import UUID

from msgspec import Struct

# Only the first is an all-clear. A superseded one has closed, and its job or dataset is still in trouble.
Ending = Literal["fixed", "superseded", "retired", "withdrawn"]


class Effect(Struct, frozen=True):
    datasets: int
    nearest: tuple[str, ...]  # the names of the first few


class Story(Struct, frozen=True):
    """Stored, since a rebuild or a withdrawal takes the incident away. So a new field needs a default."""

    kind: str
    namespace: str
    name: str
    message: str
    opened_at: float
    owners: tuple[str, ...] = ()
    effect: Effect | None = None
    effects: dict[str, Effect] = {}  # on each owner's datasets
    cause: str | None = None  # the dataset whose lost column explains it
    downstream_owners: tuple[str, ...] = ()  # of what it affects, and not of the job or dataset itself
    was_ownerless: bool = False  # when it was first told


class Notice(Struct):
    incident_id: UUID
    is_open: bool
    noticed_at: float  # when it was first seen to be open, or to be so no longer
    story: Story | None = None
    told: dict[str, float | None] = {}  # when each target last was; None if the message may not have arrived
    # The rest is not stored.
    acknowledged_at: float | None = None
    is_old: bool = False  # it opened long before it was noticed
    described_at: float = 0
    due_at: float | None = None  # since when its opening or closing may be told
    ending: Ending | None = None


class Look(NamedTuple):
    now: float
    heard_until: float | None  # all that was sent by then is in the catalog
    open: dict[UUID, tuple[float, float | None]]  # when each opened, and was acknowledged
