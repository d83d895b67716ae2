"""From a message's bytes to events. The worker, the gateway and the file commands all read through here."""

import logging
import traceback

from ingester.model.events import Event, Ignored, Normalisers, Rejected, Rejection
from ingester.parsing.facet_maps import FacetMapParser
from ingester.parsing.fast import FastPath
from ingester.parsing.limits import MAX_PARTS, too_many_parts
from ingester.parsing.masking import Masker
from ingester.parsing.secret_keys import globs
from ingester.parsing.slow import SlowPath
from ingester.parsing.unwrap import unwrap
from ingester.settings.parsing import ParsingSettings

log = logging.getLogger(__name__)

Outcome = Event | Rejected | Ignored


class Parser:
    def __init__(self, settings: ParsingSettings, normalisers: Normalisers) -> None:
        """Reads the schemas; `parse` touches no file."""
        self._max_bytes = settings.max_event_bytes
        self._lenient = settings.validation == "lenient"
        self._ignored = globs(settings.ignore_jobs)
        masker = Masker(settings)
        maps = FacetMapParser(settings, masker, normalisers)
        self._fast_path = FastPath(settings, masker, maps, self._ignores).parse
        self._slow_path = SlowPath(settings, masker, maps, self._ignores).parse

    def parse(self, message: bytes) -> list[Outcome]:
        """One outcome for each event in the message, and at least one. Never raises."""
        try:
            if len(message) > self._max_bytes:
                raise Rejection("too_large", f"$ is larger than {self._max_bytes} bytes")
            if message[:1] == b"{":
                return [self._parse_one(message, None)]
            return self._parse_wrapped(message)
        except Exception as error:
            return [rejected(error, message, None)]

    def _parse_wrapped(self, message: bytes) -> list[Outcome]:
        outcomes, parts = [], 0
        for place, text in unwrap(message, allow_nan=self._lenient):
            outcomes.append(each := self._parse_one(text, place))
            if isinstance(each, Event):
                parts += len(each.facets) + len(each.inputs) + len(each.outputs)
            if parts > MAX_PARTS:
                raise too_many_parts()
        return outcomes

    def _parse_one(self, text: bytes, element: int | None) -> Outcome:
        try:
            outcome = (self._lenient and self._fast_path(text)) or self._slow_path(text)
        except Exception as error:
            return rejected(error, text, element)
        outcome.source, outcome.element = text, element
        return outcome

    def _ignores(self, namespace: str, name: str) -> bool:
        return bool(self._ignored.match(f"{namespace}/{name}"))


def rejected(error: Exception, source: bytes, element: int | None) -> Rejected:
    """What any exception makes of the one event that raised it."""
    if isinstance(error, Rejection):
        return Rejected(error.reason, error.detail, source, element)
    if isinstance(error, RecursionError):
        return Rejected("too_deep", "$ is nested too deeply", source, element)
    kind = type(error).__name__  # its text may quote the event
    log.error("%s while handling an event:\n%s", kind, "".join(traceback.format_tb(error.__traceback__)))
    return Rejected("internal_error", f"$ raised {kind}; this is a bug in the ingester", source, element)
