"""From a message's bytes to events. The worker, the gateway and the file commands all read through here."""

import logging
import traceback

from ingester.model.events import Event, Ignored, Json, Normalisers, Rejected, Rejection
from ingester.parsing.builder import EventBuilder
from ingester.parsing.envelope import Envelope
from ingester.parsing.facet_schemas import load_facet_schemas
from ingester.parsing.facets import FacetParser
from ingester.parsing.jsontext import NeedsSlowPath, may_hold_nul, parse
from ingester.parsing.lazy import parse_lazily
from ingester.parsing.limits import MAX_PARTS, too_many_parts
from ingester.parsing.masking import Masker
from ingester.parsing.secret_keys import globs
from ingester.parsing.unwrap import unwrap
from ingester.settings.parsing import ParsingSettings

log = logging.getLogger(__name__)

Outcome = Event | Rejected | Ignored


class Parser:
    def __init__(self, settings: ParsingSettings, normalisers: Normalisers) -> None:
        """Reads the schemas; `parse` touches no file."""
        schemas = load_facet_schemas(settings.facet_schemas) if settings.facet_schemas else None
        self._settings = settings
        self._lenient = settings.validation == "lenient"
        self._envelope = Envelope(settings.validation)
        self._masker = Masker(settings)
        self._facets = FacetParser(settings, self._masker, schemas, normalisers)
        self._ignored = globs(settings.ignore_jobs) if settings.ignore_jobs else None

    def parse(self, message: bytes) -> list[Outcome]:
        """One outcome for each event in the message, and at least one. Never raises."""
        try:
            if len(message) > self._settings.max_event_bytes:
                raise Rejection("too_large", f"$ is larger than {self._settings.max_event_bytes} bytes")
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

    def _fast_path(self, text: bytes) -> Event | Ignored | None:
        """What `_slow_path` gives, sooner, or None."""
        try:
            outcome = self._outcome(parse_lazily(text))
        except NeedsSlowPath:
            return None
        return None if type(outcome) is Event and may_hold_nul(outcome.skeleton) else outcome

    def _slow_path(self, text: bytes) -> Event | Ignored:
        document = parse(text, allow_nan=self._lenient)
        self._envelope.check(document)
        return self._outcome(document)

    def _outcome(self, document: dict[str, Json]) -> Event | Ignored:
        if (
            self._ignored
            and (job := document.get("job"))
            and self._ignored.match(f"{job['namespace']}/{job['name']}")
        ):
            return Ignored()
        return EventBuilder(self._settings, self._facets, self._masker).event(document)


def rejected(error: Exception, source: bytes, element: int | None) -> Rejected:
    """What any exception makes of the one event that raised it."""
    if isinstance(error, Rejection):
        return Rejected(error.reason, error.detail, source, element)
    if isinstance(error, RecursionError):
        return Rejected("too_deep", "$ is nested too deeply", source, element)
    kind = type(error).__name__  # its text may quote the event
    log.error("%s while handling an event:\n%s", kind, "".join(traceback.format_tb(error.__traceback__)))
    return Rejected("internal_error", f"$ raised {kind}; this is a bug in the ingester", source, element)
