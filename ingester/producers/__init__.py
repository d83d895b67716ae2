"""What is peculiar to each producer. General code asks here, and names none.

To add one, write its module and list it below. They take and give plain values and import no other layer, so
that reading a facet, merging a batch and drawing a conclusion can all ask them.
"""

from functools import lru_cache

from ingester.producers import airflow, dagster, dbt, debezium, feast, flink, hive, spark, sqlmesh, trino
from ingester.producers.base import Consumer, Producer

__all__ = [
    "ALL",
    "APPLICATION_TYPES",
    "CONSUMER_FACETS",
    "DETAIL_FACETS",
    "ERROR_FACETS",
    "JOB_FACETS",
    "LABELS",
    "OBJECT_FACETS",
    "ORDER_FACETS",
    "VIEW_FACETS",
    "Consumer",
    "Producer",
    "is_local_name",
    "label_of",
    "producer_of",
    "real_path",
]

ALL: tuple[Producer, ...] = (
    airflow.Airflow(),
    dagster.Dagster(),
    dbt.Dbt(),
    debezium.Debezium(),
    feast.Feast(),
    flink.Flink(),
    hive.Hive(),
    spark.Spark(),
    sqlmesh.SqlMesh(),
    trino.Trino(),
)
# A producer's own facet is known by its name, whoever passes it on.
ERROR_FACETS = {each.error_facet: each for each in ALL if each.error_facet}
CONSUMER_FACETS = {each.consumer_facet: each for each in ALL if each.consumer_facet}
ORDER_FACETS = {each.order_facet: each for each in ALL if each.order_facet}
DETAIL_FACETS = {name: each for each in ALL for name in each.detail_facets}
JOB_FACETS = {each.job_facet: each for each in ALL if each.job_facet}
OBJECT_FACETS = {name: each for each in ALL for name in each.object_facets}
VIEW_FACETS = [name for each in ALL for name in each.view_facets]
APPLICATION_TYPES = {each.integration: each.application_type for each in ALL if each.application_type}
LABELS = *(each.integration.lower() for each in ALL), "other"

_UNKNOWN = Producer()
_BY_INTEGRATION = {each.integration: each for each in ALL}
_LONGEST_URL = 500  # that is remembered


def producer_of(integration: str | None, url: str | None = None) -> Producer:
    """By the `jobType` facet's integration; without one, by the event's `producer`."""
    if integration:
        return _BY_INTEGRATION.get(integration.upper(), _UNKNOWN)
    if not url:
        return _UNKNOWN
    return _by_url(url) if len(url) <= _LONGEST_URL else _by_url.__wrapped__(url)


def label_of(url: str | None) -> str:
    """One of `LABELS`, for a metric."""
    return next((each for each in LABELS if each in (url or "").lower()), LABELS[-1])


def is_local_name(namespace: str, name: str) -> bool:
    """Whether a name means something only within the job that sent it."""
    return any(each.is_local_name(namespace, name) for each in ALL)


def real_path(path: str, table_namespace: str) -> str | None:
    return next(filter(None, (each.real_path(path, table_namespace) for each in ALL)), None)


@lru_cache(maxsize=256)
def _by_url(url: str) -> Producer:
    return next((each for each in ALL if any(mark in url for mark in each.url_marks)), _UNKNOWN)
