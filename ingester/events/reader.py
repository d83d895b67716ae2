"""From a message's bytes to events. The worker, the gateway and the file commands all read through here."""

import logging
import traceback

from msgspec import Raw

from ingester.events.envelope import Envelope, uri_warnings
from ingester.events.facets import FacetReader
from ingester.events.ids import as_uuid, derived_run_id, digest, name_id
from ingester.events.jsontext import canonical, deeper_than, has_replacement, parse
from ingester.events.masking import Masker
from ingester.events.model import (
    HOLE,
    RANKS,
    Dataset,
    Event,
    Facet,
    Ignored,
    Job,
    Json,
    Kind,
    Place,
    Rejected,
    Rejection,
    fill,
)
from ingester.events.rules import Rules
from ingester.events.secret_keys import globs
from ingester.events.times import read_time
from ingester.events.unwrap import unwrap

log = logging.getLogger(__name__)

Outcome = Event | Rejected | Ignored
_HOLE = Raw(HOLE)


class Reader:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._lenient = rules.validation == "lenient"
        self._envelope = Envelope(rules.validation)
        self._masker = Masker(rules)
        self._facets = FacetReader(rules, self._masker)
        self._ignored = globs(rules.ignore_jobs) if rules.ignore_jobs else None

    def read(self, message: bytes) -> list[Outcome]:
        """One outcome for each event in the message, and at least one. Never raises."""
        try:
            if len(message) > self._rules.max_event_bytes:
                raise Rejection("too_large", f"$ is larger than {self._rules.max_event_bytes} bytes")
            if message[:1] == b"{":
                return [self._read_one(message, None)]
            return [self._read_one(text, place) for place, text in unwrap(message, allow_nan=self._lenient)]
        except Exception as error:
            return [rejected(error, message, None)]

    def _read_one(self, text: bytes, element: int | None) -> Outcome:
        try:
            document = parse(text, allow_nan=self._lenient)
            self._envelope.check(document)
            job = document.get("job")
            if self._ignored and job and self._ignored.match(f"{job['namespace']}/{job['name']}"):
                return Ignored(text, element)
            event = _Reading(self._rules, self._facets, self._masker).event(document)
        except Exception as error:
            return rejected(error, text, element)
        event.source, event.element = text, element
        return event


def rejected(error: Exception, source: bytes, element: int | None) -> Rejected:
    """What any exception makes of the one event that raised it."""
    if isinstance(error, Rejection):
        return Rejected(error.reason, error.detail, source, element)
    if isinstance(error, RecursionError):
        return Rejected("too_deep", "$ is nested too deeply", source, element)
    kind = type(error).__name__  # its text may quote the event
    log.error("%s while handling an event:\n%s", kind, "".join(traceback.format_tb(error.__traceback__)))
    return Rejected("internal_error", f"$ raised {kind}; this is a bug in the ingester", source, element)


class _Reading:
    """One pass over a valid document, which it turns into the event's skeleton.

    Facets are taken out in the order in which canonical JSON lists them, so that they match the holes.
    """

    __slots__ = ("_facet_reader", "_masker", "_rules", "_taken", "_warnings")

    def __init__(self, rules: Rules, facet_reader: FacetReader, masker: Masker) -> None:
        self._masker = masker
        self._rules = rules
        self._facet_reader = facet_reader
        self._taken: list[Facet] = []
        self._warnings: set[str] = set()

    def event(self, document: dict[str, Json]) -> Event:
        time = self._time(document["eventTime"])
        kind: Kind
        job = dataset = run_id = event_type = None
        inputs, outputs, run_facets = [], [], {}
        if (sent_job := self._optional(document, "job")) is None:
            kind, dataset = "dataset", self._dataset(document["dataset"], 3)
        else:
            inputs = [self._dataset(each, 4, "input") for each in self._optional(document, "inputs") or ()]
            namespace, name = sent_job["namespace"], sent_job["name"]
            job = Job(name_id(namespace, name), namespace, name, self._facets(sent_job, "facets", "job", 3))
            outputs = [self._dataset(each, 4, "output") for each in self._optional(document, "outputs") or ()]
            run = self._optional(document, "run")
            kind = "job" if run is None else "run"
            if run is not None:
                run_facets = self._facets(run, "facets", "run", 3)
                run_id = self._run_id(run["runId"], job)
                event_type = self._type(self._optional(document, "eventType"))

        skeleton = canonical(document)
        if deeper_than(self._rules.max_depth, document, skeleton):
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

    def _dataset(self, sent: dict[str, Json], depth: int, use: Place | None = None) -> Dataset:
        namespace, name = sent["namespace"], sent["name"]
        facets = self._facets(sent, "facets", "dataset", depth)
        use_facets = self._facets(sent, f"{use}Facets", use, depth) if use else {}
        return Dataset(name_id(namespace, name), namespace, name, facets, use_facets)

    def _facets(self, owner: dict[str, Json], key: str, place: Place, depth: int) -> dict[str, Facet]:
        found: dict[str, Facet] = {}
        sent = owner.get(key, found)
        if type(sent) is not dict:
            self._warnings.add("null_field" if sent is None else "facet_shape")
            return found
        for name in self._rules.drop_facets:
            sent.pop(name, None)
        for name in sorted(sent):
            if (value := sent[name]) is None:
                self._warnings.add("null_field")
                continue
            facet = found[name] = self._facet_reader.read(place, name, value)
            if facet.warnings:
                self._warnings.update(facet.warnings)
            if facet.depth and facet.depth + depth > self._rules.max_depth:
                raise self._too_deep()
            sent[name] = _HOLE
        self._taken += found.values()
        return found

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
        return Rejection("too_deep", f"$ is nested more than {self._rules.max_depth} levels deep")
