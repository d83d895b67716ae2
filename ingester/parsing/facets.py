"""Parses each distinct facet once. Most of an event's bytes are facets that were seen before."""

from msgspec import Raw

from ingester.model.events import Facet, Json, Normal, Normalisers, Place
from ingester.model.ids import facet_id
from ingester.parsing.envelope import uri_warnings
from ingester.parsing.facet_schemas import FacetSchemas
from ingester.parsing.jsontext import canonical, has_replacement, parse_fast
from ingester.parsing.limits import deeper_than
from ingester.parsing.masking import Masker
from ingester.parsing.shapes import WrongShape, mapping
from ingester.settings.parsing import MIB, ParsingSettings

_GENERATION_BYTES = 24 * MIB
_ENTRY_BYTES = 700  # what Python spends on a cached facet beside its body
_DEEPEST_PLACE = 4  # event, inputs, dataset, facets

_Key = tuple[str, str, bytes, bool]


class FacetParser:
    """Its cache has two generations: what is not met again before the next is full is forgotten."""

    def __init__(
        self,
        settings: ParsingSettings,
        masker: Masker,
        schemas: FacetSchemas | None,
        normalisers: Normalisers,
    ) -> None:
        self._settings = settings
        self._normalisers = normalisers
        self._masker = masker
        self._schemas = schemas
        self._young: dict[_Key, Facet] = {}
        self._old: dict[_Key, Facet] = {}
        self._young_bytes = 0

    def parse(self, place: Place, name: str, value: Json) -> Facet | None:
        """Takes it parsed or `Raw`, and gives None for a null. May raise `NeedsSlowPath` or `BrokenFacet`."""
        raw = type(value) is Raw
        sent = bytes(value) if raw else canonical(value)
        key = (place, name, sent, raw)  # or the cache would decide whether a facet is `NeedsSlowPath`
        if facet := self._young.get(key):
            return facet
        if sent == b"null":
            return None
        facet = self._old.pop(key, None)
        if facet is None:
            if raw:
                value = parse_fast(sent)
            facet = self._build(place, name, value, canonical(value) if raw else sent)
        size = _ENTRY_BYTES + len(name) + len(facet.body) * (3 if facet.normal else 1)
        if facet.body == sent:  # keep one copy of the bytes
            key = (place, facet.name, facet.body, raw)
        else:
            size += len(sent)
        if size < _GENERATION_BYTES // 8:
            self._young[key] = facet
            self._young_bytes += size
            if self._young_bytes > _GENERATION_BYTES:
                self._old, self._young, self._young_bytes = self._young, {}, 0
        return facet

    def _build(self, place: Place, name: str, value: Json, body: bytes) -> Facet:
        depth = deeper_than(self._settings.max_depth - _DEEPEST_PLACE, value, body)
        value, body, masked = self._masker.mask(name, value, body)
        warnings = {"replaced_character"} if has_replacement(body) else set()
        if masked:
            warnings.add("masked")
        normal: Normal | None = None
        deleted = False
        try:
            fields = mapping(value)
            warnings.update(
                uri_warnings(fields.get("_producer"), "facet_missing_producer"),
                uri_warnings(fields.get("_schemaURL"), "facet_missing_schema_url"),
            )
            deleted = fields.get("_deleted") is True and place in ("job", "dataset")
            if self._schemas and not deleted and (fault := self._schemas.fault(fields)):
                if self._settings.validation == "strict":
                    raise fault
                warnings.add("facet_schema")
            if not deleted and (normalise := self._normalisers.get((place, name))):
                normal = normalise(fields, warnings)
        except WrongShape:
            warnings.add("facet_shape")
        return Facet(
            facet_id(place, name, body), place, name, body, Raw(body), normal, deleted, tuple(warnings), depth
        )
