"""Feast's emitter: https://github.com/feast-dev/feast/tree/master/sdk/python/feast/openlineage

It sends no `jobType` facet, and its `producer` is a setting. Every dataset is in the project's namespace.
"""

from collections.abc import Collection, Mapping
from typing import Any

from ingester.producers.base import Producer

_ONLINE = "online_store_"


class Feast(Producer):
    integration = "FEAST"
    job_facet = "feast_jobKind"
    routes = True
    view_facets = ("feast_featureView", "feast_featureService")  # `feast apply` only defines these
    object_facets = ("feast_dataSource", "feast_entity", "feast_onlineStore", *view_facets)

    def sources_of(
        self, job: str, output: str, inputs: Collection[str], outputs: Collection[str]
    ) -> Collection[str]:
        """One run materializes several feature views, and does not say which source is whose."""
        view = output.removeprefix(_ONLINE)
        return [view] if len(outputs) > 1 and view != output and view in inputs else inputs

    def table_of(self, facet: str, body: Mapping[str, Any]) -> str | None:
        """A source may have any name."""
        if facet != "feast_dataSource":
            return None
        return next(
            (each for each in map(body.get, ("path", "table", "name")) if isinstance(each, str)), None
        )
