"""A small site at which everything that bears on the catalog happens, to the same few datasets."""

import os
from random import Random

from tests.store.relations.build import child_of, copy, links, mention, table
from tests.store.relations.test_edges_any_order import LIVES
from tests.support.events import at, dataset_event, facet, job_event

NAMES = "abcdefg"
MINUTES = 60
_LIVES = [*LIVES, *[["START", "FAIL"]] * 3, ["FAIL"], ["START", "ABORT"], ["START", "FAIL", "OTHER"]]
_KINDS = [
    facet(integration="DBT", jobType="MODEL"),
    facet(integration="DBT", jobType="TEST"),
    facet(integration="SPARK", jobType="SQL"),
    facet(jobType="TASK"),
]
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
        habits = [[self.habit(), self.habit()] for _ in range(5)]
        kinds = [self.choice([None, *_KINDS]) for _ in habits]
        began = {}
        for run in range(1, runs + 1):
            job, parent = (
                self.randrange(len(habits)),
                self.choice([None, None, 1, 1, 2, self.randint(1, runs)]),
            )
            minute = began[run] = min(began.get(parent, 0) + self.randrange(MINUTES), self.randrange(MINUTES))
            inputs, outputs = self.choice(habits[job])
            if (luck := self.random()) < 0.06:
                yield dataset_event(self.output(), at(minute))
            elif luck < 0.14:
                yield job_event(f"task {job}", at(minute), inputs=inputs, outputs=outputs)
            else:
                for place, type in enumerate(self.choice(_LIVES)):
                    kind = self.choice(_KINDS) if self.chance(0.04) else self.chance(0.6) and kinds[job]
                    yield copy(
                        [self.tested(each) for each in inputs if self.chance(0.3 if place else 0.9)],
                        [self.counted(each) for each in outputs if self.chance(0.8 if place else 0.5)],
                        run,
                        minute := minute + (place and self.choice([0, 1, 1, 2, 9])),
                        type,
                        f"task {self.randrange(len(habits)) if self.chance(0.02) else job}",
                        job_facets=kind and {"jobType": kind},
                        run_facets=self.run_facets(type, parent),
                    )

    def chance(self, odds):
        return self.random() < odds

    def run_facets(self, type, parent):
        facets = {}
        if parent and self.chance(0.8):
            facets["parent"] = child_of(self.randint(1, 4) if self.chance(0.05) else parent)
        if type in ("FAIL", "ABORT") and self.chance(0.6):
            message = self.choice(["no flour", "oven 1 is cold", "oven 2 is cold"])
            facets["errorMessage"] = facet(message=message, programmingLanguage="SQL")
        return facets

    def habit(self):
        inputs = [self.input() for _ in range(self.choice([0, 1, 1, 2]))]
        outputs = [self.output() for _ in range(self.choice([0, 1, 1, 1, 2]))]
        return [list({each["name"]: each for each in side}.values()) for side in (inputs, outputs)]

    def input(self):
        return table(self.choice(self.names), **({"schema": self.schema()} if self.chance(0.3) else {}))

    def output(self):
        facets, source = {}, mention(self.choice(self.names), field="x", type="DATASET")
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
        return table(self.choice(self.names), **facets)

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
