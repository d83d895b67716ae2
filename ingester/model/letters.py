"""A dead letter: what could not be stored, why, and where it came from."""

from typing import Self

from msgspec import Struct

from ingester.model.events import Headers, Message, Rejected
from ingester.model.ids import digest

HEADER_PREFIX = "ingester."
REPLAY_OF = "ingester.replay-of"  # on a replayed message: the id of its letter
REPLAY_FOR = "ingester.replay-for"  # and the one forwarding target that should get it
REFUSED = "Ingester-Refused"  # an HTTP header: "event" if a gateway would take other events


class Letter(Struct, frozen=True):
    reason: str
    detail: str
    message: Message
    value: bytes  # the whole message's bytes, or one element's
    element: int | None = None
    target: str | None = None  # the forwarding target that refused it

    @classmethod
    def of(cls, rejected: Rejected, message: Message, target: str | None = None) -> Self:
        value = (message.value or b"") if rejected.element is None else rejected.source
        return cls(rejected.reason, rejected.detail, message, value, rejected.element, target)

    @property
    def id(self) -> str:
        """The bytes count too, since a topic that is made anew uses its offsets again."""
        position = (
            self.message.topic,
            self.message.partition,
            self.message.offset,
            self.element,
            self.target,
        )
        return digest("\0".join(map(str, position)).encode() + b"\0" + self.value)

    @property
    def headers(self) -> Headers:
        """The headers that we add."""
        facts = {
            "reason": self.reason,
            "detail": self.detail,
            "topic": self.message.topic,
            "partition": self.message.partition,
            "offset": self.message.offset,
            "element": self.element,
            "target": self.target,
        }
        return [
            (HEADER_PREFIX + name, str(fact).encode()) for name, fact in facts.items() if fact is not None
        ]
