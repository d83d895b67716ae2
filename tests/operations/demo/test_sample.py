import json
from datetime import UTC, datetime, timedelta

from ingester.facets import parser_for
from ingester.model.events import Event
from ingester.operations.demo.sample import sample_messages
from ingester.settings.parsing import ParsingSettings

NOW = datetime(2031, 5, 6, 7, 8, tzinfo=UTC)


def test_the_sample_is_strictly_valid_but_for_one_broken_message_and_has_one_duplicate():
    parser = parser_for(ParsingSettings(validation="strict"))
    outcomes = [outcome for message in sample_messages(NOW) for outcome in parser.parse(message)]
    events = [each for each in outcomes if isinstance(each, Event)]
    assert [each.detail for each in outcomes if each not in events] == ["$.job.name is missing"]
    assert len(events) - len({event.id for event in events}) == 1
    assert {event.kind for event in events} == {"run", "job", "dataset"}
    assert [event.warnings for event in events if event.warnings] == []


def test_the_sample_happens_in_the_last_two_hours():
    times = [datetime.fromisoformat(json.loads(message)["eventTime"]) for message in sample_messages(NOW)]
    assert NOW - timedelta(hours=2) <= min(times) < max(times) <= NOW
