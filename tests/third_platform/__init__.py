"""Events recorded from Spark 4, SQLMesh, Dagster, dbt and Feast. README.md says what is true of them."""

import gzip
from pathlib import Path


def events():
    return gzip.decompress(Path(__file__).with_name("events.jsonl.gz").read_bytes()).splitlines()
