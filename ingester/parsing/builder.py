"""From a valid document to an event: its id, its warnings and its parts."""

from msgspec import Raw

from ingester.model.events import HOLE, RANKS, Dataset, Event, Facet, Job, Json, Kind, Place, Rejection, fill
from ingester.model.ids import as_uuid, derived_run_id, digest, name_id
from ingester.model.times import read_time
from ingester.parsing.envelope import json_path, uri_warnings
from ingester.parsing.facet_schemas import BrokenFacet
from ingester.parsing.facets import FacetParser
from ingester.parsing.jsontext import canonical, has_replacement
from ingester.parsing.limits import MAX_PARTS, deeper_than, too_many_parts
from ingester.parsing.masking import Masker
from ingester.settings.parsing import ParsingSettings

_HOLE = Raw(HOLE)
_Path = tuple[str | int, ...]


class EventBuilder:
    """One pass over a valid document, which it turns into the event's skeleton.

    Facets are taken out in the order in which canonical JSON lists them, so that they match the holes.
    """

    __slots__ = ("_facet_parser", "_masker", "_parts", "_settings", "_taken", "_warnings")

    def __init__(self, settings: ParsingSettings, facet_parser: FacetParser, masker: Masker) -> None:
        self._masker = masker
        self._parts = 0
        self._settings = settings
        self._facet_parser = facet_parser
        self._taken: list[Facet] = []
        self._warnings: set[str] = set()

    def event(self, document: dict[str, Json]) -> Event:
        time = self._time(document["eventTime"])
        kind: Kind
        job = dataset = run_id = event_type = None
        inputs, outputs, run_facets = [], [], {}
        if (sent_job := self._optional(document, "job")) is None:
            kind, dataset = "dataset", self._dataset(document["dataset"], ("dataset",))
        else:
            inputs = self._datasets(document, "inputs", "input")
            namespace, name = self._masker.mask_names(sent_job)
            job = Job(
                name_id(namespace, name), namespace, name, self._facets(sent_job, "facets", "job", ("job",))
            )
            outputs = self._datasets(document, "outputs", "output")
            run = self._optional(document, "run")
            kind = "job" if run is None else "run"
            if run is not None:
                run_facets = self._facets(run, "facets", "run", ("run",))
                run_id = self._run_id(run["runId"], job)
                event_type = self._type(self._optional(document, "eventType"))

        skeleton = canonical(document)
        if deeper_than(self._settings.max_depth, document, skeleton):
            raise self._too_deep()
        _, skeleton, masked = self._masker.mask("", document, skeleton)
        if masked:
            self._warnings.add("masked")
        producer = document.get("producer")
        self._warnings.update(
            uri_warnings(producer, "missing_producer"),
            uri_warnings(document.get("schemaURL"), "missing_schema_url"),
        )
        if has_replacement(skeleton):
            self._warnings.add("replaced_character")
        event_id = digest(fill(skeleton, self._taken))
        return Event(
            id=event_id,
            kind=kind,
            type=event_type,
            time=time,
            stamp=f"{time}{RANKS[event_type or 'OTHER']}{event_id}",
            producer=producer if type(producer) is str else None,
            run_id=run_id,
            run_facets=run_facets,
            job=job,
            inputs=inputs,
            outputs=outputs,
            dataset=dataset,
            warnings=sorted(self._warnings),
            skeleton=skeleton,
            facets=self._taken,
        )

    def _datasets(self, document: dict[str, Json], key: str, use: Place) -> list[Dataset]:
        if not (sent := self._optional(document, key)):
            return []
        self._count(len(sent))
        return [self._dataset(each, (key, place), use) for place, each in enumerate(sent)]

    def _dataset(self, sent: dict[str, Json], path: _Path, use: Place | None = None) -> Dataset:
        namespace, name = self._masker.mask_names(sent)
        facets = self._facets(sent, "facets", "dataset", path)
        use_facets = self._facets(sent, f"{use}Facets", use, path) if use else {}
        return Dataset(name_id(namespace, name), namespace, name, facets, use_facets)

    def _facets(self, owner: dict[str, Json], key: str, place: Place, path: _Path) -> dict[str, Facet]:
        found: dict[str, Facet] = {}
        sent = owner.get(key, found)
        if type(sent) is not dict:
            self._warnings.add("null_field" if sent is None else "facet_shape")
            return found
        if not sent:
            return found
        for name in self._settings.drop_facets:
            sent.pop(name, None)
        self._count(len(sent))
        parse = self._facet_parser.parse
        for name in sorted(sent):
            try:
                facet = parse(place, name, sent[name])
            except BrokenFacet as fault:
                where = json_path([*path, key, name, *fault.path])
                raise Rejection("invalid_facet", f"{where} {fault.problem}") from None
            if facet is None:
                self._warnings.add("null_field")
                continue
            found[name] = facet
            if facet.warnings:
                self._warnings.update(facet.warnings)
            if facet.depth and facet.depth + len(path) + 2 > self._settings.max_depth:
                raise self._too_deep()
            sent[name] = _HOLE
        self._taken += found.values()
        return found

    def _count(self, parts: int) -> None:
        self._parts += parts
        if self._parts > MAX_PARTS:
            raise too_many_parts()

    def _optional(self, owner: dict[str, Json], key: str) -> Json:
        value = owner.get(key)
        if value is None and key in owner:
            self._warnings.add("null_field")
        return value

    def _time(self, sent: str) -> str:
        try:
            time, warnings = read_time(sent)
        except ValueError:
            raise Rejection("bad_event_time", "$.eventTime is not a date and time in ISO 8601 form") from None
        self._warnings.update(warnings)
        return time

    def _type(self, sent: Json) -> str | None:
        if sent is None:
            return None
        event_type = sent.upper() if type(sent) is str and sent.isascii() else ""
        if event_type not in RANKS:
            raise Rejection("unknown_event_type", f"$.eventType must be one of {', '.join(RANKS)}")
        if event_type != sent:
            self._warnings.add("event_type_case")
        return event_type

    def _run_id(self, sent: str | int, job: Job) -> str:
        if run_id := as_uuid(sent):
            return run_id
        self._warnings.add("run_id_not_uuid")
        return derived_run_id(job.namespace, job.name, sent)

    def _too_deep(self) -> Rejection:
        return Rejection("too_deep", f"$ is nested more than {self._settings.max_depth} levels deep")
