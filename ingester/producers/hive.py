"""OpenLineage's Hive hook: https://github.com/OpenLineage/OpenLineage/tree/main/integration/hive

It names a table, with its path as a LOCATION. Spark names the path, with the table as its alias.
"""

from ingester.producers.base import Producer


class Hive(Producer):
    integration = "HIVE"
    url_marks = ("/integration/hive",)
    is_a_store = True
