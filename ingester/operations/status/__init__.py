"""How the workers are doing, as Kafka and Postgres see it: `survey` looks, and `diagnosis` judges."""

import time
from collections.abc import Iterator

from ingester.operations.status.diagnosis import Report, diagnose
from ingester.operations.status.survey import Survey
from ingester.settings import Settings


def reports(settings: Settings, interval: float) -> Iterator[Report]:
    """One every `interval` seconds, with the rates over that time, for ever."""
    survey = Survey(settings)
    before = survey.kafka()
    if isinstance(before, str):  # say so at once
        yield diagnose(settings, before, before, survey.database())
    while True:
        time.sleep(interval)
        now = survey.kafka()
        yield diagnose(settings, before, now, survey.database())
        before = now
