"""Two nights of a small data platform: 377 events in time order, and the site's naming rules.

They were recorded from Spark 3.5.6, dbt 1.9.11 and Airflow 3.1.8, running jobs written for this project.
What the tests expect of them comes from those jobs' code, and is model-labelled.
"""

import gzip
from pathlib import Path

EVENTS = Path(__file__).with_name("events.jsonl.gz")
NAMES = Path(__file__).with_name("names.toml")


def events():
    return gzip.decompress(EVENTS.read_bytes()).splitlines()
