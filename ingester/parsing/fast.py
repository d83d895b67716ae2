"""The fast path: decodes an event only down to its maps of facets, and writes its skeleton from known pieces.

Whatever fits these types also fits `schemas/event.lenient.json`. Anything else takes the slow path, and so
does every fault. The two give the same event; a fuzz test holds them to it.
"""

from collections.abc import Callable

from msgspec import UNSET, Raw, Struct, UnsetType, field, json

from ingester.model.events import (
    NO_FACETS,
    Dataset,
    Event,
    Facets,
    Ignored,
    Job,
    Json,
    Place,
    Rejection,
)
from ingester.model.ids import name_id
from ingester.parsing.builder import EventBuilder
from ingester.parsing.cache import Cache
from ingester.parsing.counts import CountLimits
from ingester.parsing.envelope import envelope_warnings
from ingester.parsing.facet_maps import FacetMapParser
from ingester.parsing.jsontext import DECODE_ERRORS, NeedsSlowPath, canonical, may_hold_nul
from ingester.parsing.limits import MAX_VALUES
from ingester.parsing.masking import Masker
from ingester.settings.parsing import MIB, ParsingSettings

_Text = str | UnsetType
_ABSENT = Raw(b"")
_ENTRY_BYTES = 600
_AROUND = dict.fromkeys(("run", "job", "dataset"), (b'"facets":', b",")) | {
    "input": (b'"inputFacets":', b","),
    "output": (b',"outputFacets":', b""),
}


class _Exact(Struct, forbid_unknown_fields=True, gc=False):
    """An unknown field would be missing from the payload."""


class _Run(_Exact):
    runId: str
    facets: Raw = _ABSENT


class _Named(_Exact):
    namespace: str
    name: str
    facets: Raw = _ABSENT


class _Input(_Named):
    use_facets: Raw = field(default=_ABSENT, name="inputFacets")


class _Output(_Named):
    use_facets: Raw = field(default=_ABSENT, name="outputFacets")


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
_Pieces = list[bytes]
_Holes = list[tuple[int, bytes]]  # the place of a piece that has holes, and that piece filled
_Name = tuple[str, str, str, bytes]  # id, namespace, name, and the last two as JSON members
_Origin = tuple[Json, bytes, bytes, tuple[str, ...]]  # producer, it and schemaURL as JSON members, warnings


class FastPath:
    """Pieces are written in the order of canonical JSON, which sorts keys."""

    def __init__(
        self,
        settings: ParsingSettings,
        masker: Masker,
        maps: FacetMapParser,
        ignores: Callable[[str, str], bool],
    ) -> None:
        self._limits = CountLimits(settings)
        self._masker = masker
        self._facet_map = maps.parse_raw
        self._ignores = ignores if settings.ignore_jobs else None
        self._names, self._origins = Cache(8 * MIB), Cache(MIB)

    def parse(self, text: bytes) -> Event | Ignored | None:
        """None if the event must take the slow path."""
        if len(text) > MAX_VALUES:  # its values must be counted
            return None
        try:
            if not text.isascii():
                text.decode()  # msgspec does not check what it skips, and a dropped facet is never decoded
            sent = _decode(text)
        except DECODE_ERRORS:
            return None
        if self._ignores and self._ignores(sent.job.namespace, sent.job.name):
            return Ignored()
        try:
            return self._event(sent)
        except (NeedsSlowPath, Rejection):
            return None

    def _event(self, sent: _Event) -> Event | None:
        event = EventBuilder(self._limits, sent.eventTime, len(sent.inputs or ()) + len(sent.outputs or ()))
        key = sent.producer, sent.schemaURL
        producer, producer_text, schema_text, warnings = self._origins.get(key) or self._origin(*key)
        if warnings:
            event.warnings.update(warnings)
        out: _Pieces = [b'{"eventTime":', canonical(sent.eventTime)]
        holes: _Holes = []
        if sent.eventType is not UNSET:
            out += b',"eventType":', canonical(sent.eventType)
        if sent.inputs is not UNSET:
            out.append(b',"inputs":[')
            event.inputs = self._datasets(event, sent.inputs, "input", out, holes)
        job = sent.job
        id, namespace, name, text = self._names.get((job.namespace, job.name)) or self._name(job)
        out.append(b',"job":{')
        event.job = Job(id, namespace, name, self._facets(event, "job", job.facets, out, holes))
        out += text, b"}"
        if sent.outputs is not UNSET:
            out.append(b',"outputs":[')
            event.outputs = self._datasets(event, sent.outputs, "output", out, holes)
        out.append(producer_text)
        if (run := sent.run) is not UNSET:
            out.append(b',"run":{')
            event.run_facets = self._facets(event, "run", run.facets, out, holes)
            event.set_run(run.runId, None if sent.eventType is UNSET else sent.eventType)
            out += b'"runId":', canonical(run.runId), b"}"
        out += schema_text, b"}"
        skeleton = b"".join(out)
        if event.depth or may_hold_nul(skeleton):
            return None
        for place, filled in holes:
            out[place] = filled
        return event.build(skeleton, producer, b"".join(out))

    def _datasets(
        self, event: EventBuilder, sent: list[_Input] | list[_Output], use: Place, out: _Pieces, holes: _Holes
    ) -> list[Dataset]:
        datasets: list[Dataset] = []
        for one in sent:
            id, namespace, name, text = self._names.get((one.namespace, one.name)) or self._name(one)
            out.append(b",{" if datasets else b"{")
            facets = self._facets(event, "dataset", one.facets, out, holes)
            if use == "input":
                use_facets = self._facets(event, use, one.use_facets, out, holes)
                out.append(text)
            else:
                out.append(text)
                use_facets = self._facets(event, use, one.use_facets, out, holes)
            out.append(b"}")
            datasets.append(Dataset(id, namespace, name, facets, use_facets))
        out.append(b"]")
        return datasets

    def _facets(self, event: EventBuilder, place: Place, sent: Raw, out: _Pieces, holes: _Holes) -> Facets:
        if sent is _ABSENT:
            return NO_FACETS
        before, after = _AROUND[place]
        if sent == NO_FACETS.json:
            out += before, b"{}", after
            return NO_FACETS
        found = self._facet_map(place, sent)
        out += before, found.skeleton, after
        holes.append((len(out) - 2, found.payload))
        return event.add_facets(found)

    def _name(self, sent: _Named) -> _Name:
        namespace, name = self._masker.mask_names(sent.namespace, sent.name)
        text = canonical({"name": name, "namespace": namespace})[1:-1]
        found = name_id(namespace, name), namespace, name, text
        size = _ENTRY_BYTES + 2 * len(text) + len(sent.namespace) + len(sent.name)
        self._names.put((sent.namespace, sent.name), found, size)
        return found

    def _origin(self, producer: _Text, schema_url: _Text) -> _Origin:
        sent = {
            key: url for key, url in (("producer", producer), ("schemaURL", schema_url)) if url is not UNSET
        }
        text = canonical(sent)
        self._masker.mask("", sent, text)
        members = {key: b',"%b":%b' % (key.encode(), canonical(url)) for key, url in sent.items()}
        found = (
            sent.get("producer"),
            members.get("producer", b""),
            members.get("schemaURL", b""),
            envelope_warnings(sent),
        )
        self._origins.put((producer, schema_url), found, _ENTRY_BYTES + 3 * len(text))
        return found
