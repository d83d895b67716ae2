"""Dagster's: https://github.com/dagster-io/community-integrations/tree/main/libraries/dagster-openlineage

It sends no `jobType` facet. An asset is named by its key, such as `raw/orders`, in the jobs' namespace.
"""

from collections.abc import Mapping
from typing import Any

from ingester.producers.base import Producer, RunDetails


class Dagster(Producer):
    integration = "DAGSTER"
    url_marks = ("/integration/dagster", "dagster-openlineage")
    detail_facets = ("dagster_asset_check",)

    def run_details(self, facet: str, body: Mapping[str, Any]) -> RunDetails:
        """A check's severity is not among the asset's assertions."""
        warnings = []
        for check in checks if isinstance(checks := body.get("checks"), list) else ():
            match check:
                case {"assertion": str(name), "severity": "WARN"}:
                    warnings.append(name)
        return RunDetails(warnings=warnings)
