"""Builds small events that the specification accepts."""

import json
import uuid
from datetime import UTC, datetime, timedelta

PRODUCER = "https://example.com/bakery/1.0"
SCHEMA_URL = "https://openlineage.io/spec/2-0-2/OpenLineage.json"


def run_id(number):
    return str(uuid.UUID(int=number, version=4))


def at(minute):
    """So long after ten on one morning."""
    return (datetime(2025, 3, 4, 10, tzinfo=UTC) + timedelta(minutes=minute)).strftime("%FT%TZ")


def facet(**fields):
    return {"_producer": PRODUCER, "_schemaURL": "https://example.com/facet.json", **fields}


def dataset(name, namespace="warehouse", **facets_by_key):
    """Takes `facets`, `inputFacets` and `outputFacets`."""
    return {"namespace": namespace, "name": name, **facets_by_key}


def job_event(job="bake", time=None, *, namespace="bakery", job_facets=None, **fields):
    named = {"namespace": namespace, "name": job} | ({"facets": job_facets} if job_facets else {})
    return _base(time) | {"job": named} | fields


def run_event(type="COMPLETE", run=1, time=None, job="bake", *, run_facets=None, **fields):
    """`run` is a number or a `runId`. Takes `inputs`, `outputs`, `job_facets` and any top-level field."""
    sent = {"runId": run_id(run) if isinstance(run, int) else run} | (
        {"facets": run_facets} if run_facets else {}
    )
    return job_event(job, time, **{"run": sent} | ({"eventType": type} if type else {}) | fields)


def dataset_event(sent, time=None):
    return _base(time) | {"dataset": sent}


def encode(event):
    """Bytes and None (a tombstone) pass as they are."""
    return event if event is None or isinstance(event, bytes) else json.dumps(event).encode()


def _base(time):
    return {"eventTime": time or at(0), "producer": PRODUCER, "schemaURL": SCHEMA_URL}
