"""Parses stored events and facets again. What was accepted once is never refused, masked or dropped now."""

import json
from collections.abc import Sequence
from uuid import UUID

from msgspec import structs

from ingester.facets import parser_for
from ingester.model.events import Event, Facet, Facets, Rejected
from ingester.settings.parsing import ParsingSettings

# An event that has one facet, by the facet's place.
_NAME = '"namespace":"-","name":"-"'
_AROUND = {
    "run": f'"job":{{{_NAME}}},"run":{{"runId":"-","facets":%s}}',
    "job": f'"job":{{{_NAME},"facets":%s}}',
    "dataset": f'"dataset":{{{_NAME},"facets":%s}}',
    "input": f'"job":{{{_NAME}}},"inputs":[{{{_NAME},"inputFacets":%s}}]',
    "output": f'"job":{{{_NAME}}},"outputs":[{{{_NAME},"outputFacets":%s}}]',
}
_FROM_SETTINGS = "facet_schema"  # the one warning that the payload alone does not give


class Unreadable(Exception):
    """The text is a reason's code."""


class StoredParser:
    def __init__(self, masking: ParsingSettings | None = None) -> None:
        """Masks as `masking` says, and takes no other setting from it."""
        keys = {"mask_keys", "mask_extra_keys", "mask_except_keys"}
        settings = ParsingSettings.model_validate(
            masking.model_dump(include=keys) if masking else {"mask": False}
        )
        self._parser = parser_for(settings.without_limits())

    def event(self, payload: bytes, stored_warnings: Sequence[str] = ()) -> Event:
        (outcome,) = self._parser.parse(payload)
        if not isinstance(outcome, Event):
            raise Unreadable(outcome.reason if isinstance(outcome, Rejected) else "ignored")
        outcome.source = b""
        if _FROM_SETTINGS in stored_warnings:
            outcome.warnings = sorted({*outcome.warnings, _FROM_SETTINGS})
        return outcome

    def facet(self, place: str, name: str, body: bytes) -> Facet:
        facets = b"{%s:%s}" % (json.dumps(name).encode(), body)
        event = b'{"eventTime":"2000-01-01T00:00:00Z",%s}' % (_AROUND[place].encode() % facets)
        (facet,) = self.event(event).facets
        return facet


def with_stored_ids(event: Event, event_id: UUID, facet_ids: Sequence[UUID]) -> Event:
    """Postgres writes `1e2` back as `100`, so a payload does not always hash to the id that it has."""
    if event.id == event_id.hex:
        return event
    if len(event.facets) != len(facet_ids):
        raise Unreadable("other_facets")
    stored = [structs.replace(new, id=id.hex) for new, id in zip(event.facets, facet_ids, strict=True)]
    by_parsed_id = {new.id: facet for new, facet in zip(event.facets, stored, strict=True)}

    def swap(facets: Facets) -> Facets:
        return Facets({name: by_parsed_id[facet.id] for name, facet in facets.items()})

    inputs, outputs, subject = (
        [
            structs.replace(each, facets=swap(each.facets), use_facets=swap(each.use_facets))
            for each in datasets
        ]
        for datasets in (event.inputs, event.outputs, [event.dataset] if event.dataset else [])
    )
    return structs.replace(
        event,
        id=event_id.hex,
        stamp=event.stamp.removesuffix(event.id) + event_id.hex,
        facets=stored,
        run_facets=swap(event.run_facets),
        job=event.job and structs.replace(event.job, facets=swap(event.job.facets)),
        inputs=inputs,
        outputs=outputs,
        dataset=next(iter(subject), None),
    )
