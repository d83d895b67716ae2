"""Events for what the platform lacks: a large graph, a hub, a masked column, and hostile names."""

import random

from tests.support.events import at, dataset, facet, run_event

HUB_READERS = 5000
HOSTILE = (
    '<script>window.hacked=1</script><img src=x onerror="window.hacked=1">',
    "=HYPERLINK(\"http://example.com\",'x')",
    "]]></text></svg><style>*{display:none}</style>&amp;\x01\u202e\r\n{{ 7*7 }}",
    "../../a b+c%2F?d=e&f#g",
    "订单表_مبيعات_😀_" + "W" * 60,
    "s3://bucket/" + "very/long/path/" * 40 + "the_end",
)
LAYERS = ("raw", "clean", "staging", "core", "marts", "reports", "exports")
_SUBJECTS = ("orders", "customers", "payments", "sessions", "stock", "refunds", "shipments", "campaigns")


def events():
    return [*large_graph(), *hub(), *bushy(), *hostile(), *masking(), *shared_alias()]


def large_graph(size=300, namespace="large"):
    """`raw.source` feeds all the others, in layers. Most edges are short, as in a real warehouse."""
    chance = random.Random(size)
    shares = (0.04, 0.1, 0.18, 0.24, 0.24)
    counts = [1, *(max(1, round(size * share)) for share in shares)]
    counts.append(size - sum(counts))
    layers = [
        [f"{layer}.{chance.choice(_SUBJECTS)}_{n}" if depth else "raw.source" for n in range(count)]
        for depth, (layer, count) in enumerate(zip(LAYERS, counts, strict=True))
    ]

    def near(layer, place, spread):
        return layer[min(len(layer) - 1, max(0, int(place * len(layer) + chance.uniform(-spread, spread))))]

    for depth, layer in enumerate(layers[1:], 1):
        for n, name in enumerate(layer):
            place = (n + 0.5) / len(layer)
            inputs = {near(layers[depth - 1], place, 0)}
            inputs |= {near(layers[depth - 1], place, 3) for _ in range(chance.choice((0, 0, 1, 2)))}
            if depth > 2 and chance.random() < 0.12:
                inputs.add(near(layers[depth - 2], place, 2))
            yield _copy(namespace, name, sorted(inputs), [name])


def hub(readers=HUB_READERS, namespace="hub"):
    """`calendar` feeds them all, a hundred to a job. One of them feeds `beyond`."""
    names = [f"report_{n:04}" for n in range(readers)]
    for first in range(0, readers, 100):
        yield _copy(namespace, f"reports_{first}", ["calendar"], names[first : first + 100])
    yield _copy(namespace, "go_beyond", [names[-1]], ["beyond"])


def bushy():
    """421 datasets within two steps of `t`, and no crowd to fold."""
    for parent in ["t", *(f"t.{n}" for n in range(20))]:
        yield _copy("bushy", parent, [parent], [f"{parent}.{n}" for n in range(20)])


def hostile():
    """Each text is a dataset, a column, a job, an owner, SQL and an error, and feeds the next."""
    for n, (source, text) in enumerate(zip(("plain", *HOSTILE), HOSTILE, strict=False)):
        read = {"namespace": "hostile", "name": source, "field": source}
        facets = {
            "schema": facet(fields=[{"name": text, "type": text, "description": text}]),
            "documentation": facet(description=text),
            "ownership": facet(owners=[{"name": text}]),
            "tags": facet(tags=[{"key": text, "value": text}]),
            "columnLineage": facet(fields={text: {"inputFields": [read]}}),
        }
        for attempt, outcome in enumerate(("COMPLETE", "FAIL")):
            yield run_event(
                outcome,
                900 + 2 * n + attempt,
                at(n + 10 * attempt),
                text,
                namespace="hostile",
                inputs=[dataset(source, "hostile")],
                outputs=[dataset(text, "hostile", facets=facets)],
                job_facets={
                    "sql": facet(query=text),
                    "sourceCodeLocation": facet(type="git", url="javascript:hacked=1"),
                },
                run_facets={text: facet(text=text)}
                | ({"errorMessage": facet(message=text, programmingLanguage="x")} if attempt else {}),
            )


def masking():
    """`people.email` is copied, hashed, and used to filter."""

    def made(target, type, subtype, masking=False):
        how = {"type": type, "subtype": subtype, "masking": masking}
        source = {"namespace": "masking", "name": "people", "field": "email", "transformations": [how]}
        facets = {"columnLineage": facet(fields={"value": {"inputFields": [source]}})}
        return dataset(target, "masking", facets=facets)

    schema = facet(fields=[{"name": "id", "type": "int"}, {"name": "email", "type": "text"}])
    outputs = [
        made("copied", "DIRECT", "IDENTITY"),
        made("hashed", "DIRECT", "TRANSFORMATION", masking=True),
        made("filtered", "INDIRECT", "FILTER"),
        dataset("untouched", "masking"),
    ]
    inputs = [dataset("people", "masking", facets={"schema": schema})]
    yield run_event("COMPLETE", 800, job="protect", namespace="masking", inputs=inputs, outputs=outputs)


def shared_alias():
    """Two tables that give one location."""
    links = {"symlinks": facet(identifiers=[{"namespace": "alias", "name": "both", "type": "LOCATION"}])}
    outputs = [dataset(name, "alias", facets=links) for name in ("one", "other")]
    yield run_event("COMPLETE", 801, job="link", namespace="alias", outputs=outputs)


def _copy(namespace, job, inputs, outputs):
    return run_event(
        "COMPLETE",
        f"{namespace}/{job}",
        job=f"build_{job}",
        namespace=namespace,
        inputs=[dataset(name, namespace) for name in inputs],
        outputs=[dataset(name, namespace) for name in outputs],
    )
