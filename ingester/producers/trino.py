"""Trino's event listener: https://github.com/trinodb/trino/tree/master/plugin/trino-openlineage"""

from ingester.producers.base import Producer


class Trino(Producer):
    integration = "TRINO"
    url_marks = ("github.com/trinodb/",)
    is_a_store = True
    query_id = r"\d{8}_\d{6}_\d{5}_[a-z0-9]{5}"
