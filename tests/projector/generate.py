"""A small site at which everything that bears on the catalog happens, to the same few datasets."""

import os
from random import Random

from tests.store.relations.build import child_of, copy, links, mention, table
from tests.store.relations.test_edges_any_order import LIVES
from tests.support.events import at, dataset_event, facet, job_event

NAMES = "abcdefg"
MINUTES = 60
_LIVES = [*LIVES, *[["START", "FAIL"]] * 3, ["FAIL"], ["START", "ABORT"], ["START", "FAIL", "OTHER"]]
_LIVES += [
    ["START"],
    ["START", "RUNNING", "RUNNING"],
    ["START", "RUNNING", "FAIL"],
    ["START", "RUNNING", "ABORT"],
]
_KINDS = [
    facet(integration="DBT", jobType="MODEL"),
    facet(integration="DBT", jobType="TEST"),
    facet(integration="SPARK", jobType="SQL"),
    facet(jobType="TASK"),
    facet(integration="FLINK", processingType="STREAMING"),
    facet(processingType="STREAMING"),
]
_JOBS = "task 0", "task 1", "task 2", "task 0.load", "task 0.table_as_select"
RULES = [
    "",
    "[[dataset]]\nname = '[ef]'\ntemporary = true\n[[job]]\nname = 'task [01]'\nto_name = 'task'",
    "[[dataset]]\nname = 'd'\nto_name = 'c'\n[[dataset]]\nname = 'f'\ntemporary = true",
    "[[dataset]]\nname = '[ab]'\nto_name = 'z'\n[[job]]\nname = 'task [12]'\nto_name = 'task 0'",
]


def seeds(*usual):
    span = os.environ.get("INGESTER_TEST_SEEDS")
    return range(*map(int, span.split(":"))) if span else usual


def site(seed, runs=20):
    return list(_Site(seed).events(runs))


def instances(seed):
    """Of one mapped task, in DAG runs that may overlap."""
    dice = Random(seed)
    for run in range(1, 17):
        dag, index = dice.randrange(5), dice.randrange(3)
        facets = {"parent": child_of(90 + dag), "airflow": facet(taskInstance={"map_index": index})}
        minute, source = 10 * dag + dice.randrange(13), "abc"[index]
        for place, type in enumerate(dice.choice([*[["START", "COMPLETE"]] * 3, *_LIVES[-9:]])):
            yield copy(source, "g", run, minute + place, type, run_facets=facets)


def checks(seed):
    """A chain of tables, and tests of them by several jobs, in runs that those may share."""
    dice = Random(seed)
    for minute in range(1, 25):
        place, run = dice.randrange(3), dice.choice([minute, 100 + minute // 6])
        results = [
            {"assertion": each, "success": dice.random() < 0.6, **dice.choice([{}, {"name": each}])}
            for each in dice.sample(["unique", "fresh"], dice.choice([1, 2]))
        ]
        tested, said = table("abc"[place]), {"dataQualityAssertions": facet(assertions=results)}
        inputs, outputs, job = dice.choice(
            [
                ("sab"[place], "abc"[place], "abc"[place]),
                ("sab"[place], [tested | {"outputFacets": said}], "abc"[place]),
                *(([tested | {"inputFacets": said}], "", f"check {n}") for n in (1, 2)),
            ]
        )
        yield copy(inputs, outputs, run, minute, dice.choice([*["COMPLETE"] * 5, "FAIL"]), job)


def statements(seed):
    """Of two Spark applications, on two tables, often one within another."""
    dice, kind = Random(seed), {"jobType": facet(integration="SPARK")}
    for run in range(1, 15):
        job = dice.choice(["app.create_table_as_select", "app.insert"])
        change = {"lifecycleStateChange": dice.choice(["CREATE", "CREATE", "OVERWRITE", "OVERWRITE", "DROP"])}
        output = table(dice.choice("ttu"), lifecycleStateChange=change)
        if dice.random() < 0.5:
            output["outputFacets"] = {"outputStatistics": facet(rowCount=dice.randrange(9))}
        parent = {"parent": child_of(dice.choice([98, 99, 99, 99]))} if dice.random() < 0.9 else {}
        middle, half, inputs = dice.choice([10, 30, 50]), dice.randrange(4), dice.choice(["", "a", "a"])
        for type, minute in (("START", -half), (dice.choice(["COMPLETE", "COMPLETE", "FAIL"]), half)):
            yield copy(inputs, [output], run, middle + minute, type, job, job_facets=kind, run_facets=parent)


def shuffled_batches(events, dice, sizes=(1, 2, 5, 20)):
    """In any order, or else in order of time but for a few that are late."""
    lateness = dice.choice([0.1, 1])
    left = sorted(
        events, key=lambda e: at(dice.randrange(99)) if dice.random() < lateness else e["eventTime"]
    )
    while left:
        size = dice.choice(sizes)
        yield left[:size]
        left = left[size:]


class _Site(Random):
    def events(self, runs):
        self.names = NAMES[: self.choice([3, 5, 7, 7])]
        self.linking = self.choice([0, 0, 0.1])
        self.is_layered = self.chance(0.4)  # so that its graph may have no cycle
        habits = [[self.habit(), self.habit()] for _ in range(5)]
        kinds = [self.choice([None, *_KINDS]) for _ in habits]
        is_mapped = [self.chance(0.25) for _ in habits]
        began = {}
        for run in range(1, runs + 1):
            job, parent = (
                self.randrange(len(habits)),
                self.choice([None, None, 1, 1, 2, self.randint(1, runs)]),
            )
            job = 0 if run <= 2 and self.chance(0.7) else job  # a DAG
            minute = began[run] = min(began.get(parent, 0) + self.randrange(MINUTES), self.randrange(MINUTES))
            if run <= 2 and self.chance(0.5):
                minute = MINUTES - 20  # after most of its tasks
            inputs, outputs = self.choice(habits[job])
            if (luck := self.random()) < 0.06:
                yield dataset_event(self.output(), at(minute))
            elif luck < 0.14:
                yield job_event(_JOBS[job], at(minute), inputs=inputs, outputs=outputs)
            else:
                shares = began and self.chance(0.08)  # the id of an earlier run
                id, index = self.choice([*began]) if shares else run, is_mapped[job] and self.randint(1, 3)
                for place, type in enumerate(self.choice(_LIVES)):
                    kind = self.choice(_KINDS) if self.chance(0.04) else self.chance(0.6) and kinds[job]
                    yield copy(
                        [self.tested(each) for each in inputs if self.chance(0.3 if place else 0.9)],
                        [self.counted(each) for each in outputs if self.chance(0.8 if place else 0.5)],
                        id,
                        minute := minute + (place and self.choice([0, 1, 1, 2, 9])),
                        type,
                        self.choice(_JOBS) if self.chance(0.02) else _JOBS[job],
                        job_facets=kind and {"jobType": kind},
                        run_facets=self.run_facets(type, parent, index, is_dag=run <= 2),
                    )

    def chance(self, odds):
        return self.random() < odds

    def run_facets(self, type, parent, index, *, is_dag):
        facets = {"airflow": facet(taskInstance={"map_index": index})} if index else {}
        if is_dag and type in ("COMPLETE", "FAIL", "OTHER"):
            states = ["success", "failed", "skipped", "skipped", "running"]
            facets["airflowState"] = facet(tasksState={each[7:]: self.choice(states) for each in _JOBS[3:]})
        if type == "COMPLETE" and not is_dag and self.chance(0.05):
            facets["sqlmesh_execution"] = facet()
        if self.chance(0.2):
            facets["dagster_asset_check"] = facet(checks=[{"assertion": "unique", "severity": "WARN"}])
        if parent and self.chance(0.8):
            facets["parent"] = child_of(self.randint(1, 4) if self.chance(0.05) else parent)
        if type in ("FAIL", "ABORT") and self.chance(0.6):
            message = self.choice(["no flour", "oven 1 is cold", "oven 2 is cold"])
            facets["errorMessage"] = facet(message=message, programmingLanguage="SQL")
        return facets

    def habit(self):
        layer = self.randrange(1, len(self.names))
        self.sources, self.targets = (
            (self.names[:layer], self.names[layer]) if self.is_layered else [self.names] * 2
        )
        inputs = [self.input() for _ in range(self.choice([0, 1, 1, 2]))]
        outputs = [self.output() for _ in range(self.choice([0, 1, 1, 1, 2]))]
        return [list({each["name"]: each for each in side}.values()) for side in (inputs, outputs)]

    def input(self):
        return table(self.choice(self.sources), **({"schema": self.schema()} if self.chance(0.3) else {}))

    def output(self):
        facets, source = {}, mention(self.choice(self.sources), field="x", type="DATASET")
        if self.chance(0.55):
            change = self.choice(["OVERWRITE", "OVERWRITE", "CREATE", "CREATE", "DROP", "RENAME", "ALTER"])
            facets["lifecycleStateChange"] = {"lifecycleStateChange": change, "previousIdentifier": source}
        if self.chance(0.3):
            facets["columnLineage"] = {"fields": {self.choice("xy"): {"inputFields": [source]}}}
        if self.chance(0.08):
            facets["lineage"] = {"inputs": [source]}
        if self.chance(0.6):
            facets["schema"] = self.schema()
        if self.chance(0.3):
            facets["version"] = {"datasetVersion": self.choice("123")}
        if self.chance(0.04):
            facets["datasetType"] = {"datasetType": self.choice(["VIEW", "TABLE"])}
        return table(self.choice(self.targets), **facets)

    def schema(self):
        types = self.choice([["int"], ["int", "int4", "text"], [None]])
        names = self.sample("xyz", self.choice([0, 1, 2, 2, 3]))
        notes = {"description": self.choice("pq")} if self.chance(0.3) else {}
        return {"fields": [{"name": name, "type": self.choice(types), **notes} for name in names]}

    def tested(self, sent):
        facets = {}
        if self.chance(0.15):
            result = {"assertion": self.choice(["unique", "not_null"]), "success": self.chance(0.4)}
            result |= self.choice([{}, {}, {"name": "fresh"}, {"severity": "warn"}])
            facets["dataQualityAssertions"] = facet(assertions=[result])
        if self.chance(0.05):
            facets["dataQualityMetrics"] = facet(rowCount=self.randrange(9), columnMetrics={})
        return sent | {"inputFacets": facets}

    def counted(self, sent):
        facets = {"outputStatistics": facet(rowCount=self.randrange(9))} if self.chance(0.2) else {}
        if self.chance(0.05):
            facets["subset"] = facet()
        if self.chance(self.linking):
            link = links(self.choice(["TABLE", "LOCATION"]), self.choice([*self.names, "t", "u"]))
            sent = sent | {"facets": sent["facets"] | {"symlinks": facet(**link)}}
        return sent | {"outputFacets": facets}
