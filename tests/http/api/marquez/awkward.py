"""Events that we accept, with values that the types of Marquez's Java client cannot hold as they are."""

from tests.support.events import dataset, facet, run_event

NAMESPACES = [
    *("my warehouse", "s3://", "a:", ":a", "1a:b", "50%", "a|b", "c:\\data", "x#y#z", "//", "é 🍮"),
    *("postgres://[::1]:5432", "postgres://[db]", "kafka://a:1,b:2", "jdbc:h2:mem:{x}", "s3://a/[b]"),
]
TIMES = [
    *("2025-03-04T10:00:00", "2025-03-04 10:00:00Z", "2025-03-04t10:00:00.z", "2025-03-04T10:00+0100"),
    *("2025-03-04T10:00:00+01:00[No/Where]", "2025-03-04T10:00:00.1234567891Z", "2016-12-31T23:59:60Z"),
    "2025-03-04T10:00:00+23:00",
]
LOCATIONS = [
    "https://git:acme/repo",
    "http://[x/y",
    "file:/a b",
    "git@host:repo.git",
    "http://a b/c",
    "http://a:1:2/",
    "http://a@b@c/",
    "https://git.example/a",
]


def traced(name, source):
    fields = {"total": {"inputFields": [{"namespace": "warehouse", "name": source, "field": "un typed"}]}}
    schema = facet(fields=[{"name": "total"}, {"name": "a:b", "type": None}])
    return dataset(name, facets={"schema": schema, "columnLineage": facet(fields=fields)})


_TAGS = facet(tags=[{"key": "pii", "value": "true"}, {"key": "tier", "value": "gold"}])
_FIELDS = [
    {"outputs": [dataset("cake", facets={"tags": _TAGS})], "job_facets": {"tags": _TAGS}},
    {"outputs": [dataset("two\nlines"), traced("toast", "two\nlines")], "inputs": [dataset("rye\u2028")]},
    *({"outputs": [dataset("a/b c+d;e", each)]} for each in NAMESPACES),
    *({"time": each} for each in TIMES),
    *({"job_facets": {"sourceCodeLocation": facet(type="git", url=each)}} for each in LOCATIONS),
    *({"type": each} for each in ("OTHER", None, "start", "ABORT")),
    *({name: each} for name in ("producer", "schemaURL") for each in ("my tool 1.0", "", None, 1, {"a": 1})),
    {"inputs": None, "outputs": None, "site": {"own": "key"}},
    {"inputs": [dataset("flour")], "outputs": [traced("bread", "flour")]},
    {"inputs": [dataset("salt", inputFacets={"gone": None})], "run_facets": {"gone": None, "odd": 1}},
    {"outputs": [dataset("crumbs", facets={"gone": None}, outputFacets={"gone": None})]},
    {"job_facets": {"gone": None, "jobType": facet(processingType="SERVICE", integration="X")}},
    {"run_facets": {"nominalTime": facet(nominalStartTime="0001-01-01T00:00:00Z", nominalEndTime="soon")}},
]
EVENTS = [run_event(run=number, job=f"job {number}", **each) for number, each in enumerate(_FIELDS)]
