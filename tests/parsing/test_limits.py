"""Each limit at its edge, and far past it under a memory cap."""

import json
import subprocess
import sys

import pytest

from ingester.facets import parser_for
from ingester.parsing import builder, facet_maps, limits, parser
from ingester.settings.parsing import ParsingSettings
from tests.parsing.capped import MESSAGES
from tests.parsing.reading import accepted, refusal
from tests.support.events import dataset, encode, facet, run_event

QUICK = {
    "one byte too many": "too_large",
    "array of zeros": "too_large",
    "array of 3 million zeros": "too_large",
    "event of empty arrays": "too_large",
    "open brackets": "too_large",
    "deep arrays": "too_deep",
    "deep objects": "too_deep",
}
REST = dict.fromkeys(MESSAGES.keys() - QUICK.keys(), "too_large") | {
    "deep and unclosed": "too_deep",
    "text for a list": "invalid_event",
    "text full of commas": "accepted",
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
@pytest.mark.parametrize("expected", [QUICK, pytest.param(REST, marks=pytest.mark.slow)])
def test_refusals_fit_in_512_mib(expected, request):
    command = [sys.executable, "-m", "tests.parsing.capped", "512", *expected]

    result = subprocess.run(command, capture_output=True, text=True, cwd=request.config.rootpath)

    assert (result.returncode, result.stderr) == (0, "")
    found = {name: reasons for name, reasons, _ in map(json.loads, result.stdout.splitlines())}
    assert found == {name: [reason] for name, reason in expected.items()}


def test_size():
    sent = encode(run_event())

    accepted(sent, max_event_bytes=len(sent))
    assert refusal(sent + b" ", max_event_bytes=len(sent)) == (
        "too_large",
        f"$ is larger than {len(sent)} bytes",
    )


@pytest.mark.parametrize("settings", [{}, {"max_depth": 400}, {"max_depth": 8, "validation": "strict"}])
@pytest.mark.parametrize("core", ["[{", "\0token=a"])
@pytest.mark.parametrize(
    ("levels_above", "build"),
    [
        (1, lambda deep: run_event(extra=deep)),
        (4, lambda deep: run_event(run_facets={"a": facet(it=deep)})),
        (5, lambda deep: run_event(inputs=[dataset("a", facets={"a": facet(it=deep)})])),
    ],
)
def test_depth(levels_above, build, core, settings):
    limit, deep = settings.get("max_depth", 200), core
    for _ in range(limit - levels_above):
        deep = [deep]

    accepted(build(deep), **settings)
    assert refusal(build([deep]), **settings) == ("too_deep", f"$ is nested more than {limit} levels deep")


def test_a_deep_value_of_the_wrong_type_is_still_explained():
    assert refusal(run_event(inputs=[json.loads("[" * 390 + "]" * 390)]))[0] == "invalid_event"


def test_exponents_cannot_make_a_small_event_huge():
    def sent(number, count):
        return encode(run_event(extra=["@"] * count)).replace(b'"@"', number)

    accepted(sent(b"-1.7976931348623157E308", 1000))
    assert refusal(sent(b"1e9000", 1))[0] == refusal(sent(b"0e-300", 1000))[0] == "too_large"


def test_values_are_counted_outside_strings_only(monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 100)
    monkeypatch.setattr(limits, "_CHUNK", 7)
    texts = ['",[{', "\\", ',\\",']

    limits.check_values(encode(texts + [0] * 97))
    with pytest.raises(limits.Rejection, match="more than 100 values"):
        limits.check_values(encode(texts + [0] * 98))


def test_datasets_and_facets_are_counted_over_a_whole_message(monkeypatch):
    for module in (parser, builder, facet_maps):
        monkeypatch.setattr(module, "MAX_PARTS", 3)
    three = run_event(run_facets={"a": facet()}, inputs=[dataset("a", facets={"a": facet()})])

    accepted([three])
    assert refusal(three | {"outputs": [dataset("b")]})[0] == refusal([three, three])[0] == "too_large"


def named(count, **more):
    return [{"namespace": "n", "name": str(each), **more} for each in range(count)]


def carrying(**bodies):
    """Two outputs, so that what they hold is added up."""
    return run_event(outputs=named(2, facets={name: facet(**body) for name, body in bodies.items()}))


_TO_A_SEVENTH = facet(entries=[{"namespace": "n", "name": "target", "inputs": named(1)}])


def with_sources(*of_each_output):
    lineages = [{"lineage": facet(inputs=sources)} for sources in of_each_output]
    return run_event(outputs=[dataset(str(at), facets=each) for at, each in enumerate(lineages)])


@pytest.mark.parametrize("path", [{}, {"unknown": 1}], ids=["fast", "slow"])
@pytest.mark.parametrize(
    ("what", "six"),
    [
        ("datasets", run_event(inputs=named(3), outputs=named(3))),
        ("datasets", carrying(symlinks={"identifiers": named(2, type="TABLE")})),
        ("datasets", run_event(job_facets={"lineage": facet(entries=named(6))})),
        ("datasets", carrying(columnLineage={"fields": {"a": {"inputFields": named(6, field="b")}}})),
        ("datasets", carrying(lineage={"inputs": named(6)})),
        ("datasets", with_sources(named(6)[:4], named(6)[2:])),
        (
            "datasets",
            with_sources(named(6)) | {"job": run_event(job_facets={"lineage": _TO_A_SEVENTH})["job"]},
        ),
        ("datasets", carrying(dbt_exposures={"exposures": named(6)})),
        ("edges", carrying(dbt_exposures={"exposures": named(3)})),
        ("fields", run_event(run_facets={"test": facet(tests=named(6, status="pass"))})),
        ("fields", carrying(schema={"fields": named(1, fields=named(2))})),
        ("fields", carrying(dataQualityMetrics={"columnMetrics": {"a": {}, "b": {}, "c": {}}})),
        ("fields", carrying(dataQualityAssertions={"assertions": [{"assertion": "a", "success": True}] * 3})),
        ("edges", carrying(columnLineage={"fields": {"a": {"inputFields": named(2)}}, "dataset": named(1)})),
        (
            "edges",
            carrying(columnLineage={"fields": {"a": {"inputFields": named(1, transformations=[{}] * 3)}}}),
        ),
        ("edges", carrying(lineage={"inputs": named(1), "fields": {"a": {"inputs": named(2, field="b")}}})),
    ],
)
def test_datasets_fields_and_edges(what, six, path):
    setting = f"max_event_{what}"
    detail = f"$ holds more than 5 {what.replace('edges', 'column edges')}"

    event = accepted(six | path, **{setting: 6})
    assert refusal(six | path, **{setting: 5}) == ("too_large", detail)
    stored = ParsingSettings(max_event_bytes=1, **{setting: 5}).without_limits()
    assert parser_for(stored).parse(event.payload)[0].id == event.id


def test_a_facet_past_a_limit_is_refused_before_it_is_worked_on():
    met = []
    limited = parser.Parser(
        ParsingSettings(max_event_fields=2), {("dataset", "schema"): lambda body, _: met.append(body)}
    )

    (past,) = limited.parse(encode(carrying(schema={"fields": named(3)})))
    assert (past.reason, met) == ("too_large", [])
    limited.parse(encode(carrying(schema={"fields": named(1)})))
    assert len(met) == 1


def test_tests_and_sources_count_towards_the_rows_of_a_batch():
    tested = run_event(run_facets={"test": facet(tests=named(100, status="pass"))})

    assert accepted(tested).rows == 1 + 1 + 100
    assert accepted(with_sources(named(100))).rows == 1 + 1 + 100 + 4 * 100


def test_the_widest_real_events_are_inside_the_limits():
    columns = {"schema": facet(fields=named(20_000))}
    outputs = [dataset("wide", facets=columns), *named(1999)]

    assert accepted(run_event(inputs=named(2000), outputs=outputs)).rows > 24_000
