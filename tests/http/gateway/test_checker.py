"""What a token may write about, and that a body means to a worker what it meant to the gateway."""

import json
from codecs import BOM_UTF8

import pytest

from ingester.facets import parser_for
from ingester.http.gateway.checker import Accepted, Checker
from ingester.http.gateway.refusal import Refusal
from ingester.http.gateway.scope import Scope
from ingester.settings.parsing import ParsingSettings
from tests.support.events import dataset, dataset_event, encode, facet, job_event, run_event, run_id

BAKERY = Scope(jobs=("bakery",), datasets=("warehouse",))


def verdict(body, scope=BAKERY, **rules):
    (only,) = Checker(ParsingSettings(**rules), 10).check(encode(body), scope, batch=False)
    return only


def writing(**facets):
    return run_event(outputs=[dataset("bread", facets=facets)])


def lineage(*entries):
    return job_event(job_facets={"lineage": facet(entries=list(entries))})


def named(namespace, **fields):
    return {"namespace": namespace, "name": "x", **fields}


ABOUT_A_DATASET = {
    "input": lambda it: run_event(inputs=[dataset("flour"), it]),
    "output": lambda it: job_event(outputs=[it]),
    "dataset event": dataset_event,
    "stray dataset": lambda it: job_event(dataset=it),
    "stray input": lambda it: dataset_event(dataset("flour")) | {"inputs": [it]},
    "alias": lambda it: writing(symlinks=facet(identifiers=[it | {"type": "TABLE"}])),
    "alias beside a misshapen one": lambda it: writing(symlinks=facet(identifiers=[7, it])),
    "alias as an input facet": lambda it: run_event(
        inputs=[dataset("flour", inputFacets={"symlinks": facet(identifiers=[it])})]
    ),
    "former name": lambda it: writing(lifecycleStateChange=facet(previousIdentifier=it)),
    "column source": lambda it: writing(columnLineage=facet(fields={"namespace": {"inputFields": [it]}})),
    "column source that claims to be a job": lambda it: writing(
        columnLineage=facet(fields={}, dataset=[it | {"type": "JOB"}])
    ),
    "lineage target": lambda it: lineage(it | {"type": "DATASET"}),
    "lineage source": lambda it: lineage({"type": "JOB", "inputs": [it | {"type": "DATASET"}]}),
    "lineage of a dataset": lambda it: dataset_event(dataset("x", facets={"lineage": facet(inputs=[it])})),
}


@pytest.mark.parametrize("event", ABOUT_A_DATASET.values(), ids=ABOUT_A_DATASET)
def test_every_dataset_must_match(event):
    assert isinstance(verdict(event(named("warehouse"))), Accepted)
    refusal = verdict(event(named("bakery")))  # a namespace that it has for jobs only
    assert refusal.status == 403
    assert 'dataset namespace "bakery"' in refusal.detail


@pytest.mark.parametrize(
    "event", [lambda it: run_event(namespace=it), lambda it: lineage(named(it, type="JOB"))]
)
def test_every_job_must_match(event):
    assert isinstance(verdict(event("bakery")), Accepted)
    assert 'job namespace "warehouse"' in verdict(event("warehouse")).detail


def test_a_parent_may_be_anywhere():
    parent = facet(run={"runId": run_id(2)}, job=named("scheduler"))
    assert isinstance(verdict(run_event(run_facets={"parent": parent})), Accepted)


@pytest.mark.parametrize("rules", [{"ignore_jobs": ("*",)}, {"drop_facets": ("symlinks",)}])
def test_what_this_process_would_leave_out_is_still_checked_and_published(rules):
    allowed, foreign = (ABOUT_A_DATASET["alias"](named(each)) for each in ("warehouse", "vault"))
    assert verdict(allowed, **rules).value == encode(allowed)
    assert verdict(foreign, **rules).status == 403


@pytest.mark.parametrize(
    ("patterns", "namespace", "matches"),
    [
        (["s3://lake*"], "s3://lake-eu/raw", True),
        (["a", "b"], "b", True),
        (["*"], "two\nlines", True),
        (["db://[::1]:1?x"], "db://[::1]:1?x", True),
        (["a?"], "ab", False),
        (["a.b"], "axb", False),
        (["a", "b"], "ab", False),
        (["a"], "a\n", False),
        (["a"], "A", False),
        ([], "", False),
        (["*a*a*a*a*a*b"], "a" * 50_000, False),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_patterns(patterns, namespace, matches):
    found = verdict(job_event(namespace=namespace), Scope(tuple(patterns), ()))
    assert isinstance(found, Accepted) if matches else found.status == 403


def twice(first, last, more=""):
    job = f'{{"name": "x", "namespace": "{first}", "n\\u0061mespace": "{last}"}}'
    return f'{{"eventTime": "2025-03-04T10:00:00Z", "job": {job}{more}}}'.encode()


DISGUISES = {
    "repeated key": lambda other, it: twice(other, it),
    "repeated key, for the second parser": lambda other, it: twice(other, it, ', "n": NaN'),
    "BOM": lambda other, it: BOM_UTF8 + b" " + twice(other, it),
    "schema id": lambda other, it: b"\0\0\0\0\7" + twice(other, it),
    "encoded twice": lambda other, it: json.dumps(twice(other, it).decode()).encode(),
}


@pytest.mark.parametrize("disguise", DISGUISES.values(), ids=DISGUISES)
def test_a_worker_reads_what_the_gateway_checked(disguise):
    assert verdict(disguise("bakery", "brewery")).status == 403
    accepted = verdict(disguise("brewery", "bakery"))
    (event,) = parser_for(ParsingSettings()).parse(accepted.value)
    assert (event.job.namespace, accepted.key) == ("bakery", b"job:bakery/x")


@pytest.mark.parametrize("key", ["outputs", "facets", "symlinks"])
def test_of_two_equal_keys_a_worker_reads_the_one_that_was_checked(key):
    def repeated(first, last):
        one, other = (json.dumps(ABOUT_A_DATASET["alias"](named(each))) for each in (first, last))
        start = one.index(f'"{key}": ')
        _, end = json.JSONDecoder().raw_decode(one, start + len(key) + 4)
        return f"{one[:end]}, {other[start:]}".encode()

    assert verdict(repeated("warehouse", "vault")).status == 403
    (event,) = parser_for(ParsingSettings()).parse(verdict(repeated("vault", "warehouse")).value)
    assert b"symlinks" in event.payload and b"vault" not in event.payload


@pytest.mark.parametrize("layers", range(8))
def test_no_wrapping_hides_a_second_event(layers):
    text = json.dumps([job_event(), job_event(namespace="brewery")])
    for _ in range(layers):
        text = json.dumps(text)
    assert verdict(text.encode()).status == 400


def test_strict_validation_is_the_workers():
    event = run_event(run="seven")
    assert isinstance(verdict(event), Accepted)
    assert "$.run.runId" in verdict(event, validation="strict").detail


def test_a_body_of_tiny_values_is_refused_before_it_is_parsed():
    with pytest.raises(Refusal, match=r"too_large.*values"):
        Checker(ParsingSettings(), 10).check(b"[" + b"[]," * 2_200_000, None, batch=True)


def test_the_corpus_is_accepted_as_it_is(test_data):
    lines = [line for path in test_data.glob("corpus/*.jsonl") for line in path.read_bytes().splitlines()]
    verdicts = Checker(ParsingSettings(), 1000).check(
        b"[%b]" % b",".join(lines), Scope(("*",), ("*",)), batch=True
    )
    assert len(lines) > 400
    assert [each.value for each in verdicts] == [line.strip() for line in lines]
