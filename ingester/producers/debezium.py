"""Debezium's emitter: https://github.com/debezium/debezium/tree/main/debezium-openlineage

A connector's task is one run, which reports each table and each topic as it meets them, in separate events.
"""

from collections.abc import Collection

from ingester.producers.base import Producer


class Debezium(Producer):
    integration = "DEBEZIUM"
    url_marks = ("github.com/debezium/",)
    routes = True

    def sources_of(
        self, job: str, output: str, inputs: Collection[str], outputs: Collection[str]
    ) -> Collection[str]:
        """The job is `{topic.prefix}.{task}`, and a table's topic `{topic.prefix}.{table}`. A table may have
        its database before its schema. A topic that a transform has renamed could hold any table."""
        prefix = f"{job.rpartition('.')[0]}."
        if output.startswith(prefix):
            tables = [output.removeprefix(prefix)]
        else:  # the job has another name, so the prefix is not known. A table has two or three parts
            parts = output.split(".")[1:]
            tables = [".".join(parts[-size:]) for size in (3, 2) if len(parts) >= size]
        for table in tables:
            if table in inputs:
                return [table]
            if (
                len(longer := [each for each in inputs if "." in table and each.partition(".")[2] == table])
                == 1
            ):
                return longer
        return inputs
