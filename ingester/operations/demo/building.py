"""A few words for writing OpenLineage events by hand."""

import uuid
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

Json = dict[str, Any]

_PRODUCER = "urn:lineage-ingester:demo"
_SPEC = "https://openlineage.io/spec"
_FACET_SCHEMAS = {
    "columnLineage": "1-2-0/ColumnLineageDatasetFacet",
    "documentation": "1-0-1/DocumentationDatasetFacet",
    "errorMessage": "1-0-1/ErrorMessageRunFacet",
    "jobType": "2-0-3/JobTypeJobFacet",
    "lifecycleStateChange": "1-0-1/LifecycleStateChangeDatasetFacet",
    "outputStatistics": "1-0-2/OutputStatisticsOutputDatasetFacet",
    "ownership": "1-0-1/OwnershipJobFacet",
    "parent": "1-1-0/ParentRunFacet",
    "schema": "1-1-1/SchemaDatasetFacet",
    "sql": "1-0-1/SQLJobFacet",
}


def facets(**bodies: Json | None) -> Json:
    return {
        name: {"_producer": _PRODUCER, "_schemaURL": f"{_SPEC}/facets/{_FACET_SCHEMAS[name]}.json", **body}
        for name, body in bodies.items()
        if body
    }


def event(kind: str, time: datetime, **parts: Any) -> Json:
    schema = f"{_SPEC}/2-0-2/OpenLineage.json#/$defs/{kind}"
    return {"eventTime": time.isoformat(), **parts, "producer": _PRODUCER, "schemaURL": schema}


@dataclass(frozen=True)
class Dataset:
    namespace: str
    name: str
    columns: str  # as in CREATE TABLE

    def column(self, name: str, subtype: str = "IDENTITY", *, masking: bool = False) -> Json:
        how = {"type": "DIRECT", "subtype": subtype, "masking": masking}
        return {"namespace": self.namespace, "name": self.name, "field": name, "transformations": [how]}

    def described(self, **more: Json | None) -> Json:
        fields = [dict(zip(("name", "type"), each.split(), strict=True)) for each in self.columns.split(",")]
        return {
            "namespace": self.namespace,
            "name": self.name,
            "facets": facets(schema={"fields": fields}, **more),
        }

    def written(self, rows: int, **sources: Json) -> Json:
        """As an output, with the column that each of its own comes from."""
        lineage = {"fields": {name: {"inputFields": [source]} for name, source in sources.items()}}
        statistics = facets(outputStatistics={"rowCount": rows, "size": rows * len(self.columns)})
        return self.described(columnLineage=lineage if sources else None) | {"outputFacets": statistics}

    def renamed(self, old: Self) -> Json:
        previous = {"namespace": old.namespace, "name": old.name}
        return self.described(
            lifecycleStateChange={"lifecycleStateChange": "RENAME", "previousIdentifier": previous}
        )


@dataclass(frozen=True)
class Run:
    namespace: str
    name: str
    integration: str
    job_type: str
    parent: Self | None = None
    sql: str | None = None
    processing: str = "BATCH"
    owner: str | None = None
    run_id: str = field(default_factory=lambda: str(uuid.uuid4()))

    @property
    def job(self) -> Json:
        kind = {"processingType": self.processing, "integration": self.integration, "jobType": self.job_type}
        sql = {"query": self.sql} if self.sql else None
        owners = {"owners": [{"name": self.owner}]} if self.owner else None
        known = facets(jobType=kind, sql=sql, ownership=owners)
        return {"namespace": self.namespace, "name": self.name, "facets": known}

    def says(
        self, event_type: str, time: datetime, *, error: str | None = None, **datasets: list[Json]
    ) -> Json:
        parent = self.parent._reference() | {"root": self._root()._reference()} if self.parent else None
        failure = {"message": error, "programmingLanguage": "python"} if error else None
        run = {"runId": self.run_id, "facets": facets(parent=parent, errorMessage=failure)}
        return event("RunEvent", time, eventType=event_type, run=run, job=self.job, **datasets)

    def _reference(self) -> Json:
        return {"run": {"runId": self.run_id}, "job": {"namespace": self.namespace, "name": self.name}}

    def _root(self) -> Self:
        return self.parent._root() if self.parent else self
