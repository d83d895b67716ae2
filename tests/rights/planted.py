"""Generated events in which some jobs and datasets are hidden, and all that is theirs holds a marker."""

from random import Random

from tests.store.relations.generate import any_event
from tests.store.relations.test_edges_any_order import pipeline
from tests.support.events import at, dataset, facet, run_event, run_id

MARKER = "5ec2e7"  # hexadecimal, so that run ids can hold it too
DECOY = "dec0de"  # in its place, names what does not exist
READABLE = ["bakery", "ware*"]
RULES = f"""
[[dataset]]
name = '[ef]'
temporary = true

[[dataset]]
name = 'Flour'
to_namespace = 'vault-{MARKER}'

[[job]]
name = 'task 1'
to_namespace = 'vault-{MARKER}'
"""

_FREE_TEXT = ("description", "key", "value", "url", "datasetVersion", "actual", "expected")
_UNVETTED = {
    "run": {"errorMessage": facet(message=f"no {MARKER}"), "spark.exception": facet(message=MARKER)},
    "job": {"sql": facet(query=f"TABLE {MARKER}")},
}


def annotations(patterns):
    """They mark hidden jobs and these datasets, and join a visible dataset to a hidden one."""
    said = f"owners = '{MARKER}'\ntags = {{ a = '{MARKER}' }}\ndescription = '{MARKER}'\n"
    ends = (
        "{ namespace = 'warehouse', name = 'porch' }",
        f"{{ namespace = 'vault-{MARKER}', name = '{MARKER}' }}",
    )
    return "".join(
        [
            *(f"[[dataset]]\nname = '{each}'\n{said}" for each in patterns),
            f"[[job]]\nname = '.*{MARKER}.*'\n{said}",
            *(f"[[edge]]\nsource = {one}\ntarget = {other}\n" for one, other in (ends, ends[::-1])),
            "[[dataset]]\nowners = 'ann'\n[[dataset]]\nfields = ['X', 'id']\ntags = { pii = 'yes' }",
        ]
    )


def hidden_run(number):
    return MARKER + run_id(number)[len(MARKER) :]


def planted(seed, joined=()):
    """Each seed hides other names. Of the `joined` datasets, only the name is marked."""
    dice = Random(seed)
    events = [*pipeline(seed), *(any_event(100 * seed + n) for n in range(40))]
    events = [_later_runs(each) if n >= len(events) - 40 else each for n, each in enumerate(events)]
    jobs = {"deliver", dice.choice(["task 0", "task 2", "task 3"])}
    datasets = {*dice.sample("abcdef", 2), *dice.sample(["flour", "dough", "loaves", "/shelf", "yeast"], 2)}
    runs = {each["run"]["runId"] for each in events if "run" in each and each["job"]["name"] in jobs}
    shared = {each["run"]["runId"] for each in events if "run" in each and each["job"]["name"] not in jobs}

    def plant(value, is_hidden=False):
        if isinstance(value, list):
            return [plant(each, is_hidden) for each in value]
        if not isinstance(value, dict):
            return value
        if "job" in value and isinstance(value.get("run"), dict) and value["job"]["name"] in jobs:
            value = value | {"run": plant(value["run"], True)}
        is_named = "namespace" in value and value.get("name") in jobs | datasets
        is_hidden = is_named and value["name"] not in joined if "namespace" in value else is_hidden
        if is_named:
            value = value | {"namespace": f"vault-{MARKER}", "name": f"{value['name']}-{MARKER}"}
        value = {key: plant(each, is_hidden) for key, each in value.items()}
        if value.get("runId") in runs - shared:
            value["runId"] = MARKER + value["runId"][len(MARKER) :]
        if is_hidden:
            for key in (*_FREE_TEXT, "name", "field"):
                if isinstance(value.get(key), str) and MARKER not in value[key]:
                    value[key] += f"-{MARKER}"
        return value

    return [_with_unvetted_text(plant(each), dice) for each in events] + _side_doors()


def _later_runs(value):
    """So that the two generators share no run."""
    if isinstance(value, list):
        return list(map(_later_runs, value))
    if not isinstance(value, dict):
        return value
    return {k: v.replace("-0000-", "-0001-", 1) if k == "runId" else _later_runs(v) for k, v in value.items()}


def _with_unvetted_text(event, dice):
    for key, facets in _UNVETTED.items():
        if key in event and dice.random() < 0.5:
            event[key]["facets"] = event[key].get("facets", {}) | facets | {"custom": facet(note=MARKER)}
    return event


def _side_doors():
    """One of each that chance might leave out."""
    vault = {"namespace": f"vault-{MARKER}", "name": f"table-{MARKER}"}
    job = {"namespace": vault["namespace"], "job": f"job-{MARKER}"}
    above = {"run": {"runId": hidden_run(900)}, "job": vault | {"name": job["job"]}}
    silent = above | {"run": {"runId": hidden_run(901)}}

    def door(minute, *fields, **facets):
        schema = facet(fields=[{"name": name, "type": "int"} for name in ("id", *fields)])
        return {"time": at(minute), "outputs": [dataset("door", facets={"schema": schema, **facets})]}

    return [
        run_event("FAIL", hidden_run(900), **job, inputs=[vault, dataset("a")], **door(50, "kg")),
        run_event("COMPLETE", hidden_run(902), **job, inputs=[dataset("a")], **door(59, "kg")),
        run_event("FAIL", hidden_run(903), at(59), **job, run_facets={"parent": _parent(910)}),
        run_event(run=912, time=at(40), job="sweep", outputs=[dataset("yard")]),
        run_event(
            run=hidden_run(904),
            time=at(41),
            **job,
            inputs=[dataset("yard")],
            outputs=[vault | {"name": MARKER}],
        ),
        run_event("FAIL", 913, at(42), "sweep", run_facets=_UNVETTED["run"]),
        run_event(run=910, run_facets={"parent": facet(**above, root=above)}, inputs=[vault], **door(51)),
        run_event(
            run=911,
            run_facets={"parent": facet(**silent)},
            **door(
                52,
                symlinks=facet(identifiers=[vault | {"name": f"alias-{MARKER}", "type": "TABLE"}]),
                columnLineage=facet(fields={"id": {"inputFields": [vault | {"field": MARKER}]}}),
                lifecycleStateChange=facet(lifecycleStateChange="RENAME", previousIdentifier=vault),
            ),
        ),
    ]


def _parent(run):
    return facet(run={"runId": run_id(run)}, job={"namespace": "bakery", "name": "bake"})


async def subjects(connection):
    """Every job and dataset as (kind, namespace, name), and every run id, hidden ones included."""
    named = await connection.fetch("""
        SELECT 'job', namespace, name FROM store.jobs
        UNION SELECT 'dataset', namespace, name FROM store.datasets
        ORDER BY 1, 2, 3""")
    runs = await connection.fetch("SELECT id::text FROM store.runs ORDER BY 1")
    return [tuple(row) for row in named], [id for (id,) in runs]
