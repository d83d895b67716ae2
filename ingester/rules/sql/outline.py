"""What lineage needs of a statement. Statements that differ only in literals and aliases are equal here.

A relation refers to others by their place in its list, and they come before it.
"""

from enum import IntEnum
from typing import NamedTuple

import msgspec
from msgspec import Struct

Name = tuple[str, ...]  # the parts of a table's name, in lower case


class Step(IntEnum):
    """OpenLineage's subtypes. Of two direct ones in a row, the greater holds."""

    IDENTITY = 0
    TRANSFORMATION = 1
    AGGREGATION = 2
    CONDITIONAL = 3
    WINDOW = 4
    JOIN = 5
    FILTER = 6
    GROUP_BY = 7
    SORT = 8

    @property
    def is_direct(self) -> bool:
        return self <= Step.AGGREGATION


class Way(NamedTuple):
    step: Step = Step.IDENTITY
    masks: bool = False

    def after(self, inner: "Way") -> "Way":
        step = max(self.step, inner.step) if self.step.is_direct else self.step
        return Way(step, step.is_direct and (self.masks or inner.masks))


class _Part(Struct, frozen=True, array_like=True, tag=True):
    pass


class Column(_Part, frozen=True):
    path: tuple[str, ...]  # its name, then any members; empty for a whole row
    way: Way
    source: tuple[int, int] | None = None  # if it is qualified: how many queries out, and which source there
    item: int | None = None  # of the same query, whose alias it may be
    may_be_row: bool = False  # a source has this name, and it is in a function that takes rows


class Subquery(_Part, frozen=True):
    relation: int
    way: Way
    has_value: bool = True  # which EXISTS has not


Use = Column | Subquery


class Item(_Part, frozen=True):
    name: str | None
    uses: tuple[Use, ...]


class Star(_Part, frozen=True):
    source: int | None = None
    without: tuple[str, ...] = ()
    replaced: tuple[Item, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()


class Source(_Part, frozen=True):
    relation: int
    side: str = ""  # of its join: LEFT, RIGHT or FULL
    using: tuple[str, ...] | None = ()  # None for a natural join
    only_filters: bool = False  # a semi or anti join
    is_lateral: bool = False


class Ordinal(_Part, frozen=True):
    """`GROUP BY 2`. No place stands for all."""

    place: int | None
    way: Way


class Select(_Part, frozen=True):
    sources: tuple[Source, ...]
    items: tuple[Item | Star, ...]
    conditions: tuple[Use | Ordinal, ...] = ()


class Union(_Part, frozen=True):
    branches: tuple[int, ...]
    by_name: bool = False
    subtracts: bool = False  # the later branches only filter the first


class Renamed(_Part, frozen=True):
    """Its first columns have these names."""

    relation: int
    names: tuple[str, ...]


class Expanded(_Part, frozen=True):
    """A function in FROM, such as `unnest`. Without names, its columns are not known."""

    uses: tuple[Use, ...]
    names: tuple[str, ...]


class Table(_Part, frozen=True):
    name: Name


class Input(_Part, frozen=True):
    """What binding puts in a table's place."""

    node: bytes


class Unknown(_Part, frozen=True):
    is_output: bool = False  # and no input, so that nothing is missed


Relation = Select | Union | Renamed | Expanded | Table | Input | Unknown


class Write(_Part, frozen=True):
    target: Name | None  # None for a query that says nothing of where its rows go
    relation: int
    creates: bool = False
    by_place: bool = False  # the target's columns name it,
    fixed: tuple[str, ...] = ()  # less these partition columns
    dynamic: tuple[str, ...] = ()  # and with these last


class Declare(_Part, frozen=True):
    target: Name
    names: tuple[str, ...]


class Rename(_Part, frozen=True):
    old: Name
    new: Name


class Outline(_Part, frozen=True):
    relations: tuple[Relation, ...] = ()
    actions: tuple[Write | Declare | Rename, ...] = ()
    is_complete: bool = True  # nothing that may move data was left out


class Plan(_Part, frozen=True):
    """How one output is made from a run's inputs."""

    relations: tuple[Relation, ...]
    writes: tuple[Write, ...]
    is_complete: bool


UNREAD = Outline(is_complete=False)

encode = msgspec.msgpack.Encoder().encode
decode_outline = msgspec.msgpack.Decoder(Outline).decode
decode_plan = msgspec.msgpack.Decoder(Plan).decode
