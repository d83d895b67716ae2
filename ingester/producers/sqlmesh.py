"""SQLMesh's emitter: https://github.com/sidequery/sqlmesh-openlineage

It sends no `jobType` facet. It quotes the names of inputs and not those of outputs, and sends
`outputStatistics` among a dataset's own facets. The general rules cover both.
"""

from collections.abc import Mapping
from typing import Any

from ingester.producers.base import Producer, RunDetails


class SqlMesh(Producer):
    integration = "SQLMESH"
    url_marks = ("sqlmesh-openlineage",)
    detail_facets = ("sqlmesh_execution",)

    def run_details(self, facet: str, body: Mapping[str, Any]) -> RunDetails:
        """SQLMesh's scheduler reports progress in a `finally`, so a model whose query or blocking audit
        raised an error sends COMPLETE too. Only one that ended well was timed."""
        return RunDetails(has_failed=body.get("durationMs") is None)
