"""OpenLineage's Flink integration: https://github.com/OpenLineage/OpenLineage/tree/main/integration/flink"""

from collections.abc import Collection

from ingester.producers.base import Producer


class Flink(Producer):
    integration = "FLINK"
    url_marks = ("/integration/flink",)
    restarts = False  # the client stamps START, and the JobManager FAIL, each by its own clock
    routes = True

    def listed_in(self, namespace: str, name: str) -> Collection[str]:
        """A table's `topic` option is sent as it stands. No topic's own name can have a semicolon."""
        is_list = ";" in name and namespace.startswith("kafka://")
        return {each.strip() for each in name.split(";")} - {""} if is_list else ()

    def sources_of(
        self, job: str, output: str, inputs: Collection[str], outputs: Collection[str]
    ) -> Collection[str]:
        """A list gives way to its topics."""
        return [each for each in inputs if ";" not in each or each.partition(";")[0].strip() not in inputs]

    def is_local_name(self, namespace: str, name: str) -> bool:
        """`KafkaTableLineageDatasetIdentifierVisitor` gives a topic the name in its CREATE TABLE as an alias.
        The default catalog lives in one session's memory, so any other job may use the name for another."""
        name = name.replace("`", "")
        if namespace.startswith("kafka://"):
            return name.startswith(("default_catalog.", "*anonymous"))
        return name.startswith("default_catalog.default_database.")  # other engines have a default_catalog
