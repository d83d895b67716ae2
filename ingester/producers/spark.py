"""OpenLineage's Spark integration: https://github.com/OpenLineage/OpenLineage/tree/main/integration/spark"""

import re

from ingester.producers.base import Producer

_STACK_FRAME = re.compile(r"\r?\n\t+(?:at |\.\.\. )[^\r\n]*")
# A statement's job is `{application}.{plan node}.{table}`.
_WRAPPERS = re.compile(r"table_as_select|save_as_v1_table|create_delta_table")
_ROW_LEVEL = re.compile(
    r"\.(?:execute_)?(?:overwrite_partitions_dynamic|replace_(?:iceberg_)?data|write_(?:iceberg_)?delta"
    r"|(?:merge_into|delete_from|update)_table|(?:merge_into|delete|update|optimize_table)_command)"
)


class Spark(Producer):
    integration = "SPARK"
    url_marks = ("/integration/spark",)
    restarts = False  # it repeats START within an attempt
    error_facet = "spark.exception"
    application_type = "APPLICATION"

    def error_message(self, sent: str) -> str:
        """It holds the executor's stack trace, with the real cause somewhere among its frames."""
        return _STACK_FRAME.sub("", sent).removesuffix("Driver stacktrace:").strip()

    def dropped_name(self, name: str) -> str:
        """The table is gone when its DROP is reported, so `PathUtils.reconstructDefaultLocation` guesses its
        path. That can add the database to the database's own folder: `/warehouse/dw.db/dw.db/orders`."""
        match name.rsplit("/", 3):
            case [*above, database, again, table] if database == again and database.endswith(".db"):
                return "/".join([*above, database, table])
        return name

    def real_path(self, path: str, table_namespace: str) -> str | None:
        """With no metastore, the alias of such a DROP has the database's folder in place of the warehouse."""
        real = self.dropped_name(path)
        return real if real != path and table_namespace.endswith(f"/{real.split('/')[-2]}") else None

    def wraps(self, job: str) -> bool:
        """CREATE or REPLACE TABLE AS SELECT runs its insert as another statement of the application."""
        return bool(_WRAPPERS.search(job))

    def rewrites_rows(self, job: str) -> bool:
        """With the DataFrame API there is no SQL to tell, and the target need not be among the inputs."""
        return bool(_ROW_LEVEL.search(job))

    def is_a_peek(self, field: str, type: str | None) -> bool:
        """To find the columns of a CSV or JSON file, it first reads that as lines of text."""
        return (field, type) == ("value", "string")
