"""One pass over users' files: messages or parsed events out, and each bad line reported."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from ingester.facets import parser_for
from ingester.files import Fault, Message, Place, Sources
from ingester.model.events import Event, Rejected
from ingester.parsing.parser import Outcome
from ingester.settings.parsing import ParsingSettings

_POSITION = re.compile(r" at (character|byte) (\d+)$")


class FileScan:
    """`on_progress` gets the bytes read so far. The counts are complete once the scan has been consumed."""

    def __init__(
        self, sources: Sources, on_fault: Callable[[Fault], None], on_progress: Callable[[int], None]
    ) -> None:
        self.sources = sources
        self.empty = True
        self.bad = 0
        self.warnings: Counter[str] = Counter()
        self.first_warned: dict[str, Place] = {}
        self._on_fault = on_fault
        self._on_progress = on_progress

    def report(self, fault: Fault) -> None:
        self.bad += 1
        self._on_fault(fault)

    def messages(self, limit: int, *, raw: bool = False) -> Iterator[Message]:
        """With `raw`, each line as it is."""
        reported = 0
        for found in self.sources.read(limit, raw=raw):
            self.empty = False
            if self.sources.bytes_read != reported:
                self._on_progress(reported := self.sources.bytes_read)
            if isinstance(found, Fault):
                self.report(found)
            else:
                yield found

    def outcomes(self, rules: ParsingSettings) -> Iterator[tuple[Place, Outcome]]:
        """What a worker with these rules would make of each message. A rejection has been reported."""
        parser = parser_for(rules)
        for place, data in self.messages(rules.max_event_bytes):
            for outcome in parser.parse(data):
                if isinstance(outcome, Rejected):
                    self.report(_locate(place, outcome))
                elif isinstance(outcome, Event):
                    for code in outcome.warnings:
                        self.warnings[code] += 1
                        self.first_warned.setdefault(code, place)
                yield place, outcome


def _locate(place: Place, rejected: Rejected) -> Fault:
    """Makes the JSON path, and the position of a syntax error, those of the file."""
    detail = rejected.detail
    if detail.startswith("$"):
        detail = place.path + ("" if rejected.element is None else f"[{rejected.element}]") + detail[1:]
    if place.line and b"\n" in rejected.source and (position := _POSITION.search(detail)):
        text = rejected.source.decode("latin-1" if position[1] == "byte" else "utf-8", "replace")
        place = place._replace(line=place.line + text.count("\n", 0, int(position[2])))
        detail = detail[: position.start()]
    return Fault(place, rejected.reason, detail)
