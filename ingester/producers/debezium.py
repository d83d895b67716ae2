import re
from collections.abc import Collection

from ingester.producers.base import Producer

_NOT_IN_A_TOPIC = re.compile(r"[^A-Za-z0-9._-]")


class Debezium(Producer):
    integration = "DEBEZIUM"
    url_marks = ("github.com/debezium/",)
    routes = True

    def sources_of(
        self, job: str, output: str, inputs: Collection[str], outputs: Collection[str]
    ) -> Collection[str]:
        """What a transform has renamed could come from any input."""
        return _tables_of(job, output, inputs) or _topics_of(output, inputs) or inputs


def _tables_of(job: str, topic: str, inputs: Collection[str]) -> list[str]:
    """The job is `{topic.prefix}.{task}`, and a table's topic `{topic.prefix}.{table}`. A table may have its
    database before its schema."""
    prefix = f"{job.rpartition('.')[0]}."
    if topic.startswith(prefix):
        tables = [topic.removeprefix(prefix)]
    else:  # the job has another name, so the prefix is not known. A table has two or three parts
        parts = topic.split(".")[1:]
        tables = [".".join(parts[-size:]) for size in (3, 2) if len(parts) >= size]
    for table in tables:
        if table in inputs:
            return [table]
        spelled = [(_NOT_IN_A_TOPIC.sub("_", each), each) for each in inputs]
        if same := [each for name, each in spelled if name == table]:
            return same
        if len(longer := [each for name, each in spelled if name.partition(".")[2] == table]) == 1:
            return longer if "." in table else []
    return []


def _topics_of(table: str, inputs: Collection[str]) -> list[str]:
    """The JDBC sink names a table after its topic, with underscores for dots."""
    name = table.rpartition(".")[2].lower()
    return [each for each in inputs if "." in each and each.replace(".", "_").lower() == name]
