"""From a body to a record or a refusal for each of its events. No I/O."""

from codecs import BOM_UTF8
from typing import NamedTuple

from ingester.facets import parser_for
from ingester.http.gateway.refusal import Refusal
from ingester.http.gateway.scope import Scope
from ingester.model.events import Rejected, Rejection
from ingester.parsing.jsontext import parse
from ingester.parsing.keys import event_key
from ingester.parsing.unwrap import elements, unwrap
from ingester.settings.parsing import ParsingSettings


class Accepted(NamedTuple):
    key: bytes | None
    value: bytes


Verdict = Accepted | Refusal


class Checker:
    def __init__(self, rules: ParsingSettings, max_batch: int) -> None:
        self._parser = parser_for(rules.model_copy(update={"mask": False}))  # nothing that it makes is kept
        self._allow_nan = rules.validation == "lenient"
        self._max_batch = max_batch

    def check(self, body: bytes, scope: Scope | None, batch: bool) -> list[Verdict]:
        """Raises a Refusal of the body as a whole."""
        verdicts: list[Verdict] = []
        for text in self._split(body) if batch else [body]:
            try:
                verdicts.append(self._accept(text, scope))
            except Rejection as rejection:
                verdicts.append(_refusal(rejection))
            except Refusal as refusal:
                verdicts.append(Refusal(refusal.reason, refusal.detail))  # its traceback holds the event
        return verdicts

    def _split(self, body: bytes) -> list[bytes]:
        """One level only, so that an index in the answer is the sender's."""
        body = body.removeprefix(BOM_UTF8).lstrip(b" \t\r\n")
        if body[:1] != b"[":
            raise Refusal("invalid", "$ must be an array of events")
        try:
            texts = elements(body, self._allow_nan)
        except Rejection as rejection:
            raise _refusal(rejection) from None
        if len(texts) > self._max_batch:
            raise Refusal("too_large", f"$ holds more than {self._max_batch} events")
        return [bytes(text) for text in texts]

    def _accept(self, text: bytes, scope: Scope | None) -> Accepted:
        """What is checked is what is published: one bare object, which a worker cannot unwrap any further."""
        if text[:1] != b"{":
            place, text = unwrap(text, allow_nan=self._allow_nan)[0]
            if place is not None:
                raise Refusal("invalid", "$ must be one event, not an array")
            text = text.lstrip(b" \t\r\n")
            if text[:1] != b"{":
                parse(text)  # which says where, if it is not JSON at all
                raise Refusal("invalid", "$ is not an object")
        (outcome,) = self._parser.parse(text)
        if isinstance(outcome, Rejected):
            raise _refusal(outcome)
        if scope is not None:
            scope.check(parse(text))
        return Accepted(event_key(text), text)


def _refusal(cause: Rejection | Rejected) -> Refusal:
    return Refusal("too_large" if cause.reason == "too_large" else "invalid", cause.detail)
