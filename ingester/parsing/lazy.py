"""The fast path: decodes an event down to its facets, which stay bytes until they prove to be new.

Whatever fits these types also fits `schemas/event.lenient.json`. Anything else takes the slow path.
"""

from msgspec import UNSET, Raw, Struct, UnsetType, json, to_builtins

from ingester.model.events import Json
from ingester.parsing.jsontext import DECODE_ERRORS, NeedsSlowPath
from ingester.parsing.limits import MAX_VALUES

_Facets = dict[str, Raw] | UnsetType
_Text = str | UnsetType


class _Exact(Struct, forbid_unknown_fields=True, gc=False):
    """An unknown field would be missing from the payload."""


class _Run(_Exact):
    runId: str
    facets: _Facets = UNSET


class _Named(_Exact):
    namespace: str
    name: str
    facets: _Facets = UNSET


class _Input(_Named):
    inputFacets: _Facets = UNSET


class _Output(_Named):
    outputFacets: _Facets = UNSET


class _Event(_Exact):
    eventTime: str
    job: _Named
    eventType: _Text = UNSET
    producer: _Text = UNSET
    schemaURL: _Text = UNSET
    run: _Run | UnsetType = UNSET
    inputs: list[_Input] | UnsetType = UNSET
    outputs: list[_Output] | UnsetType = UNSET


_decode = json.Decoder(_Event).decode
_KEPT = (Raw,)


def parse_lazily(text: bytes) -> Json:
    """What `parse` gives, with a `Raw` for each facet. Raises `NeedsSlowPath`."""
    if len(text) > MAX_VALUES:  # its values must be counted
        raise NeedsSlowPath
    try:
        if not text.isascii():
            text.decode()  # msgspec does not check what it skips, and a dropped facet is never decoded
        return to_builtins(_decode(text), builtin_types=_KEPT)
    except DECODE_ERRORS:
        raise NeedsSlowPath from None
