"""The slow path: takes any message that is JSON, checks it against the schema, and says what is wrong."""

from collections.abc import Callable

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
from ingester.parsing.counts import CountLimits
from ingester.parsing.envelope import Envelope, envelope_warnings, json_path
from ingester.parsing.facet_maps import FacetMapParser
from ingester.parsing.facet_schemas import BrokenFacet
from ingester.parsing.jsontext import canonical, parse
from ingester.parsing.limits import deeper_than
from ingester.parsing.masking import Masker
from ingester.settings.parsing import ParsingSettings

_Path = tuple[str | int, ...]


class SlowPath:
    def __init__(
        self,
        settings: ParsingSettings,
        masker: Masker,
        maps: FacetMapParser,
        ignores: Callable[[str, str], bool],
    ) -> None:
        self._envelope = Envelope(settings.validation)
        self._lenient = settings.validation == "lenient"
        self._limits = CountLimits(settings)
        self._max_depth = settings.max_depth
        self._masker = masker
        self._maps = maps
        self._ignores = ignores

    def parse(self, text: bytes) -> Event | Ignored:
        document = parse(text, allow_nan=self._lenient)
        self._envelope.check(document)
        if (job := document.get("job")) is None:
            event = EventBuilder(self._limits, document["eventTime"], 1)
            _note_nulls(event, document, "job")
            event.dataset = self._dataset(event, document["dataset"], ("dataset",))
        elif self._ignores(job["namespace"], job["name"]):
            return Ignored()
        else:
            event = self._with_job(document)
        skeleton = canonical(document)
        if deeper_than(self._max_depth, document, skeleton):
            raise self._too_deep()
        _, skeleton, _ = self._masker.mask("", document, skeleton)
        event.warnings.update(envelope_warnings(document))
        return event.build(skeleton, document.get("producer"))

    def _with_job(self, document: dict[str, Json]) -> EventBuilder:
        inputs, outputs, job = document.get("inputs") or (), document.get("outputs") or (), document["job"]
        event = EventBuilder(self._limits, document["eventTime"], len(inputs) + len(outputs))
        _note_nulls(event, document, "inputs", "outputs", "run")
        event.inputs = [self._dataset(event, one, ("inputs", at), "input") for at, one in enumerate(inputs)]
        event.job = Job(*self._identify(job), self._facets(event, job, "facets", "job", ("job",)))
        event.outputs = [
            self._dataset(event, one, ("outputs", at), "output") for at, one in enumerate(outputs)
        ]
        if (run := document.get("run")) is not None:
            _note_nulls(event, document, "eventType")
            event.run_facets = self._facets(event, run, "facets", "run", ("run",))
            event.set_run(run["runId"], document.get("eventType"))
        return event

    def _dataset(self, event: EventBuilder, sent: Json, path: _Path, use: Place | None = None) -> Dataset:
        facets = self._facets(event, sent, "facets", "dataset", path)
        use_facets = self._facets(event, sent, f"{use}Facets", use, path) if use else NO_FACETS
        return Dataset(*self._identify(sent), facets, use_facets)

    def _identify(self, sent: dict[str, Json]) -> tuple[str, str, str]:
        namespace, name = self._masker.mask_names(sent["namespace"], sent["name"])
        return name_id(namespace, name), namespace, name

    def _facets(self, event: EventBuilder, owner: Json, key: str, place: Place, path: _Path) -> Facets:
        sent = owner.get(key, {})
        if type(sent) is not dict:
            event.warnings.add("null_field" if sent is None else "facet_shape")
        if type(sent) is not dict or not sent:
            return NO_FACETS
        try:
            found = self._maps.parse(place, sent)
        except BrokenFacet as fault:
            raise Rejection(
                "invalid_facet", f"{json_path([*path, key, *fault.path])} {fault.problem}"
            ) from None
        if found.depth + len(path) + 2 > self._max_depth:
            raise self._too_deep()
        return event.add_facets(found)

    def _too_deep(self) -> Rejection:
        return Rejection("too_deep", f"$ is nested more than {self._max_depth} levels deep")


def _note_nulls(event: EventBuilder, document: dict[str, Json], *keys: str) -> None:
    if any(document.get(key, key) is None for key in keys):
        event.warnings.add("null_field")
