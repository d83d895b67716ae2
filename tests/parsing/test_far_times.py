"""The first and last years, through a real worker."""

from datetime import UTC, datetime, timedelta

from prometheus_client import REGISTRY

from tests.support.events import dataset, facet, run_event

FIRST, LAST = "0001-01-01T00:00:00.000000Z", "9999-12-31T23:59:59.999999Z"


def test_they_reach_rows_and_streams_and_the_future_is_counted(rig):
    nominal = {"nominalTime": facet(nominalStartTime=FIRST, nominalEndTime=LAST)}
    end = run_event(time=LAST, run_facets=nominal, outputs=[dataset("loaves")])
    soon, later = ((datetime.now(UTC) + timedelta(minutes=each)).isoformat() for each in (30, 90))
    rig.produce(
        run_event("START", time=FIRST), end, end, run_event(run=2, time=soon), run_event(run=2, time=later)
    )
    before = REGISTRY.get_sample_value("ingester_future_events_total") or 0

    assert rig.ingest() == {"stored": 4, "duplicate": 1}

    assert REGISTRY.get_sample_value("ingester_future_events_total") - before == 2
    assert rig.query(
        "SELECT (started_at AT TIME ZONE 'UTC')::text AS start, (ended_at AT TIME ZONE 'UTC')::text AS end, "
        "duration::text FROM lineage.runs WHERE (started_at, ended_at) = (nominal_start, nominal_end)"
    ) == [
        {
            "start": "0001-01-01 00:00:00",
            "end": "9999-12-31 23:59:59.999999",
            "duration": "3652058 days 23:59:59.999999",
        }
    ]
    run = max(
        (each for each in rig.records("runs") if each["started_at"]), key=lambda each: each["event_count"]
    )
    times = [run[name] for name in ("started_at", "nominal_start", "ended_at", "nominal_end")]
    assert list(map(datetime.fromisoformat, times)) == list(
        map(datetime.fromisoformat, [FIRST, FIRST, LAST, LAST])
    )
    assert round(run["duration"]) == 3652059 * 86400
    assert {FIRST, LAST} < {each["event_time"] for each in rig.records("facets.run")}
