"""OpenLineage's dbt integration, whose events are made in
https://github.com/OpenLineage/OpenLineage/tree/main/integration/common/src/openlineage/common/provider/dbt
"""

from collections.abc import Mapping
from typing import Any

from ingester.producers.base import Consumer, Producer


class Dbt(Producer):
    integration = "DBT"
    url_marks = ("/integration/dbt",)
    qualifies_tables = True  # its parser gives a CTE that has `SELECT *` as the source of a column
    consumer_facet = "dbt_exposures"  # on the inputs and the output of a model that was built

    def consumers(self, body: Mapping[str, Any]) -> list[Consumer] | None:
        """An exposure's `unique_id` has its project, which its `name` lacks."""
        if not isinstance(exposures := body.get("exposures"), list):
            return None
        found = []
        for exposure in exposures:
            match exposure:
                case {"unique_id": str(name)} | {"name": str(name)} if name:
                    kind = exposure.get("type")
                    found.append(Consumer(name, kind.upper() if isinstance(kind, str) else None))
                case _:
                    return None
        return found

    def asserted_as(self, test: str) -> tuple[str, ...]:
        """On its dataset, a test has only the last part of its name."""
        return test, test.rpartition(".")[2]

    def replaces(self, job_type: str | None) -> bool:
        return job_type == "MODEL"
