"""The facets of which every distinct content is remembered, not just the latest."""

from ingester.model.events import Dataset, Event, Facet
from ingester.model.ids import digest
from ingester.model.merge.named import NOBODY, Seen

_OF_DATASETS = ("symlinks", "lifecycleStateChange")


class Content(Seen, kw_only=True):
    """When one content was sent, and a facet that has it."""

    id: str
    facet: Facet
    # The rest is for schemas.
    first_read: str | None = None
    last_read: str | None = None
    is_written: bool = False
    declarations: list[str] | None = None  # the stamps of the job events and dataset events that gave it


class FacetHistory:
    def __init__(self) -> None:
        self.contents: dict[tuple[str, str, str], Content] = {}  # dataset, job, content

    def add_dataset(self, event: Event, dataset: Dataset) -> None:
        for name in _OF_DATASETS:
            if (facet := dataset.facets.get(name)) and facet.normal:
                self.add(event, dataset.id, NOBODY, facet)

    def add(self, event: Event, dataset_id: str, job_id: str, facet: Facet) -> str:
        """Takes a facet of the right shape, and returns the id of its row."""
        return self._content(event, dataset_id, job_id, facet).id

    def add_schema(self, event: Event, dataset_id: str, facet: Facet, *, is_read: bool) -> str:
        """The same for a schema, of which it matters who sent it."""
        content = self._content(event, dataset_id, NOBODY, facet)
        if is_read:
            content.first_read, content.last_read = event.time, content.last_read or event.time
            return content.id
        content.is_written = True
        if not event.run_id:
            content.declarations = content.declarations or []
            content.declarations.append(event.stamp)
        return content.id

    def _content(self, event: Event, dataset_id: str, job_id: str, facet: Facet) -> Content:
        assert facet.normal
        content = self.contents.get(key := (dataset_id, job_id, facet.normal["content"]))
        if content is None:
            content = self.contents[key] = Content(event.time, id=digest("".join(key).encode()), facet=facet)
        content.first_seen = event.time
        return content
