"""Events drawn from so few names and times that they collide in every way."""

from random import Random

from tests.support.events import at, dataset, dataset_event, facet, job_event, run_event, run_id

TYPES = [None, "OTHER", "START", "RUNNING", "COMPLETE", "COMPLETE", "COMPLETE", "ABORT", "FAIL"]
JOBS = ["bake", "Bake", "deliver"]
DATASETS = ["flour", "Flour", "dough", "loaves", "/shelf"]
MENTIONED = [*DATASETS, "yeast", "Zest"]  # the last two are in no event's inputs or outputs
FIELDS = ["id", "kg", "ID"]
RUNS = range(1, 7)

WRONG = {
    "parent": facet(run={}, job={"namespace": "bakery", "name": "bake"}),
    "parentRun": facet(run="first"),
    "nominalTime": facet(nominalStartTime="dawn"),
    "errorMessage": facet(message=7),
    "spark.exception": facet(message=[]),
    "test": facet(tests=[{"name": "fresh"}]),
    "jobType": facet(jobType=["TEST"]),
    "documentation": "just text",
    "sql": facet(),
    "sourceCodeLocation": facet(url=3),
    "ownership": facet(owners=[{"name": "ann"}, "bob"]),
    "tags": facet(tags={"pii": "true"}),
    "version": facet(datasetVersion={}),
    "schema": facet(fields=[{"name": "id"}, {"assertion": "unique"}]),
    "symlinks": facet(identifiers=[{"name": "flour"}]),
    "lifecycleStateChange": facet(lifecycleStateChange=None),
    "columnLineage": facet(fields=[]),
    "lineage": facet(inputs="flour", entries="flour"),
    "dataQualityAssertions": facet(assertions=[{"assertion": "unique", "success": "no"}]),
    "dataQualityMetrics": facet(rowCount="many"),
    "inputStatistics": facet(rowCount=2**63),
    "outputStatistics": facet(rowCount="1"),
}
QUALITY = ["dataQualityAssertions", "dataQualityMetrics"]
SHARED = ["documentation", "ownership", "tags", "custom"]
PLACES = {
    "run": [
        "parent",
        "parentRun",
        "nominalTime",
        "errorMessage",
        "spark.exception",
        "tags",
        "test",
        "custom",
    ],
    "job": ["jobType", "sql", "sourceCodeLocation", "lineage", *SHARED],
    "dataset": [
        *["version", "schema", "symlinks", "lifecycleStateChange", "columnLineage", "lineage"],
        *QUALITY,
        *SHARED,
    ],
    "input": ["inputStatistics", "custom", *QUALITY],
    "output": ["outputStatistics", "custom"],
}
CHANCES = {"lineage": 0.04, "symlinks": 0.08, "outputStatistics": 0.5, "schema": 0.5}


def any_event(seed):
    return _Dice(seed).event()


def bare_event(seed):
    """One of a few runs of one job, whose sets of datasets grow wide, meet and overtake each other."""
    dice = _Dice(seed)
    inputs, outputs = (
        [dataset(f"{side}{n}") for n in dice.choice([[], [0, 1, 2], [0, 1, 2], [0, 1, 2], [3], [4]])]
        for side in "io"
    )
    if dice.random() < 0.1:
        return job_event(time=at(dice.randrange(30)), inputs=inputs, outputs=outputs)
    return run_event("RUNNING", dice.choice(RUNS), at(dice.randrange(30)), inputs=inputs, outputs=outputs)


def schema_event(seed):
    """One of many runs that create, write, read, drop and fail on one table, or on its twin."""
    dice = _Dice(seed)
    time, types = at(dice.randrange(20)), dice.choice([["int"], ["int", "int4", "text"], [None]])
    fields = [dice.field() | {"type": dice.choice(types)} for _ in range(dice.choice([0, 1, 2, 2, 3]))]
    facets = {"schema": facet(fields=fields), **dice.maybe(version=[facet(datasetVersion=str(seed % 5))])}
    if change := dice.choice([None, None, None, "CREATE", "CREATE", "DROP"]):
        facets["lifecycleStateChange"] = facet(lifecycleStateChange=change)
    name = dice.choice(["loaves", "loaves", "/shelf"])
    if name == "/shelf":
        facets["symlinks"] = facet(
            identifiers=[{"namespace": "warehouse", "name": "loaves", "type": "TABLE"}]
        )
    if dice.random() < 0.05:
        return dataset_event(dataset(name, facets=facets), time)
    sides = {dice.choice(["inputs", "outputs", "outputs"]): [dataset(name, facets=facets)]}
    parent = {"parent": facet(**dice.relative())}
    return run_event(dice.choice(TYPES), dice.randrange(1, 20), time, run_facets=parent, **sides)


class _Dice(Random):
    def event(self):
        time, kind = at(self.randrange(6)), self.random()
        if kind < 0.1:
            return dataset_event(self.dataset(), time)
        job = self.choice(JOBS)
        parts = {
            "job_facets": self.facets("job"),
            "inputs": self.some(lambda: self.dataset("input")),
            "outputs": self.some(lambda: self.dataset("output")),
        }
        if kind < 0.2:
            return job_event(job, time, **parts)
        run = self.choice(RUNS)
        job = job if self.random() < 0.2 else JOBS[run % len(JOBS)]
        return run_event(self.choice(TYPES), run, time, job, run_facets=self.facets("run"), **parts)

    def some(self, make):
        return [make() for _ in range(self.randrange(3))]

    def maybe(self, **choices):
        return {key: self.choice(values) for key, values in choices.items() if self.random() < 0.6}

    def dataset(self, use=None):
        extra = {f"{use}Facets": self.facets(use)} if use else {}
        return dataset(self.choice(DATASETS), facets=self.facets("dataset"), **extra)

    def facets(self, place):
        names = [name for name in PLACES[place] if self.random() < CHANCES.get(name, 0.25)]
        return {name: self.facet(place, name) for name in names}

    def facet(self, place, name):
        luck = self.random()
        if luck < 0.1 and name in WRONG:
            return WRONG[name]
        if luck > 0.9 and place in ("job", "dataset"):
            return facet(_deleted=True)
        return facet(**self.fields(place, name), **self.maybe(unread=[1, 2]))

    def fields(self, place, name):
        match name:
            case "parent" | "parentRun":
                return self.relative() | self.maybe(root=[self.relative()])
            case "nominalTime":
                return {"nominalStartTime": at(self.randrange(3)), **self.maybe(nominalEndTime=[at(9)])}
            case "jobType":
                return self.maybe(jobType=["TEST", "TASK"], integration=["DBT"], processingType=["BATCH"])
            case "sourceCodeLocation":
                return {"url": "https://example.com/a", **self.maybe(type=["git"], branch="ab", repoUrl="cd")}
            case "ownership":
                return {"owners": self.some(lambda: {"name": self.choice("ab"), **self.maybe(type="xy")})}
            case "tags":
                return {"tags": self.some(lambda: {"key": "pii", **self.maybe(value="ab", field=FIELDS)})}
            case "schema":
                return {
                    "fields": self.some(lambda: self.field() | self.maybe(fields=[self.some(self.field)]))
                }
            case "symlinks":
                kinds = ["TABLE", "LOCATION", "LOCATION", "VIEW"]
                return {"identifiers": self.some(lambda: self.mention() | {"type": self.choice(kinds)})}
            case "lifecycleStateChange":
                change = self.choice(["DROP", "DROP", "CREATE", "RENAME"])
                return {name: change, **self.maybe(previousIdentifier=[self.mention()])}
            case "columnLineage":
                fields = {field: self.column() for field in self.sample(FIELDS, self.randrange(3))}
                return {"fields": fields, **self.maybe(dataset=[self.some(self.source_field)])}
            case "lineage" if place == "job":
                return {"entries": self.some(lambda: self.entity() | self.stated())}
            case "lineage":
                return self.stated()
            case "dataQualityAssertions":
                return {"assertions": self.some(self.assertion)}
            case "test":
                return {"tests": self.some(self.test)}
            case "spark.exception":
                return self.maybe(message=["lost"])
            case "dataQualityMetrics":
                columns = {"kg": self.maybe(nullCount=[0, 1], max=[2, 3], quantiles=[{"0.5": 1}])}
                return self.maybe(rowCount=range(9), bytes=range(9), fileCount=[1], columnMetrics=[columns])
            case "inputStatistics" | "outputStatistics":
                return self.maybe(rowCount=range(9), size=range(9))
        keys = {"errorMessage": "message", "documentation": "description", "version": "datasetVersion"}
        return {keys.get(name, "query"): self.choice(["a", "B", "é"])}

    def relative(self):
        job = {"namespace": "bakery", "name": self.choice(JOBS)}
        return {"run": {"runId": run_id(self.choice([*RUNS, 99]))}, "job": job}

    def field(self):
        return {
            "name": self.choice(FIELDS),
            **self.maybe(type=["int", "int4", "text", None], description=["weight"]),
        }

    def mention(self):
        return {"namespace": "warehouse", "name": self.choice(MENTIONED)}

    def source_field(self):
        ways = self.some(
            lambda: {"type": self.choice(["DIRECT", "INDIRECT"]), **self.maybe(subtype="ab", masking=[True])}
        )
        return self.mention() | {"field": self.choice(FIELDS), **self.maybe(transformations=[ways])}

    def column(self):
        old = self.maybe(transformationType=["IDENTITY", "MASKED", "odd"])
        return {"inputFields": self.some(self.source_field), **old}

    def entity(self):
        return self.mention() | {"type": self.choice(["DATASET"] * 5 + ["JOB"])}

    def stated(self):
        def inputs():
            return self.some(lambda: self.choice([{}, self.source_field()]) | self.entity())

        return self.maybe(inputs=[inputs()], fields=[{self.choice(FIELDS): {"inputs": inputs()}}])

    def test(self):
        name, status = self.choice(["fresh", "shop.fresh", "full"]), self.choice(["pass", "fail", "skip"])
        return {"name": name, "status": status, **self.maybe(type=["custom"], actual=["1"])}

    def assertion(self):
        extras = self.maybe(name=["fresh"], column=["id"], actual=["0", "3"], severity=["warn"])
        return {"assertion": "unique", "success": self.random() < 0.6, **extras}
