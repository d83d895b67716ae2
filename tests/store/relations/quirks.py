"""Events with what producers get wrong or say in their own way, drawn from so few names that they collide."""

from random import Random

from tests.support.events import PRODUCER, at, dataset, dataset_event, facet, job_event, run_event

PG, SNOW = "postgres://pg:5432", "snowflake://acme"
TABLES = [(PG, "shop.raw.rye"), (PG, "shop.mart.rye"), (PG, "shop.raw.oats"), (SNOW, "SHOP.RAW.OATS")]
OTHERS = [
    *(("file", name) for name in ("/wh/dw.db/rye", "/wh/dw.db/dw.db/rye")),
    *(("bigquery", name) for name in ("p.d.rye", "p.d.rye$20260301")),
    (SNOW + ".snowflakecomputing.com", '"SHOP"."RAW"."OATS"'),
    ("inmemory://", "step"),
    *(("kafka://PLAINTEXT://bus", "rye"), ("kafka://bus", "rye"), ("kafka://bus", "rye;oats")),
]
PARSED = [(PG, name) for name in ("rye", "raw.rye", "oats", "read_csv", "shop.public.unnest")]
PARSED += [(SNOW, "raw.oats")]
FIELDS = ["kg", '"kg"', '"KG"', "`kg`", '"box"."ID"']
PEEK = {"name": "value", "type": "string"}
QUERIES = [
    "INSERT OVERWRITE TABLE mart.rye PARTITION (day = 1) SELECT 1",
    "INSERT OVERWRITE TABLE oats SELECT rank() OVER (PARTITION BY day)",
]
JOBS = [{}, {"namespace": "bakery", "name": "other"}]  # in a `lineage` facet


def quirky_event(seed):
    return _Dice(seed).event()


class _Dice(Random):
    def event(self):
        time, run = at(self.randrange(20)), self.randrange(1, 12)
        if self.random() < 0.05:
            return dataset_event(self.dataset(), time)
        integration = ["SPARK", "DBT", "FLINK", "OTHER"][run % 4]
        job_facets = self.facets(
            jobType=(0.7, {"integration": integration}),
            sql=(0.2, {"query": self.choice(QUERIES)}),
            lineage=(0.15, {"entries": [self.entry() for _ in range(4)]}),
        )
        parts = {
            "job": integration.lower(),
            "job_facets": job_facets,
            "inputs": [self.dataset(0.3) for _ in range(self.randrange(4))],
            "outputs": [self.dataset() | self.counted() for _ in range(self.choice([0, 1, 1, 1, 2]))],
            "producer": self.choice([PRODUCER, f"https://example.com/integration/{integration.lower()}"]),
        }
        if self.random() < 0.05:
            return job_event(time=time, **parts)
        return run_event(
            self.choice(["START", "COMPLETE", "COMPLETE", "COMPLETE", "FAIL"]), run, time, **parts
        )

    def facets(self, scale=1, **choices):
        return {name: facet(**body) for name, (odds, body) in choices.items() if self.random() < odds * scale}

    def counted(self):
        return {"outputFacets": self.facets(outputStatistics=(0.2, {"rowCount": self.randrange(99)}))}

    def dataset(self, scale=1):
        namespace, name = self.choice([*TABLES, *TABLES, *OTHERS])
        changes = ["DROP"] if "dw.db/dw.db" in name else ["OVERWRITE", "OVERWRITE", "CREATE", "DROP"]
        sources = [self.source([*TABLES, *PARSED]) for _ in range(2)]
        exposure = {
            "unique_id": f"exposure.shop.{self.choice('ab')}",
            "type": self.choice(["dashboard", "ml"]),
        }
        captured = self.choice([{}, {"captureDate": at(self.randrange(25))}])
        facets = self.facets(
            scale,
            lifecycleStateChange=(0.6, {"lifecycleStateChange": self.choice(changes)}),
            columnLineage=(0.5, {"fields": {self.choice(FIELDS): {"inputFields": sources}}}),
            schema=(0.3, {"fields": [self.choice([{"name": self.choice(FIELDS), "type": "int"}, PEEK])]}),
            outputStatistics=(0.3, {"rowCount": self.randrange(99)}),
            dataQualityMetrics=(0.3, {"rowCount": self.randrange(99), **captured}),
            dbt_exposures=(0.15, {"exposures": [exposure]}),
            datasetType=(0.1, {"datasetType": "TABLE", "subType": self.choice(["TEMPORARY", "EXTERNAL"])}),
        )
        if "dw.db" in name:
            alias = {"namespace": f"file:{name.rpartition('/dw.db')[0]}", "name": "dw.rye", "type": "TABLE"}
            facets |= self.facets(symlinks=(0.5, {"identifiers": [alias]}))
        return dataset(name, namespace, facets=facets)

    def source(self, names):
        namespace, name = self.choice(names)
        return {"namespace": namespace, "name": name, "field": self.choice(FIELDS)}

    def entity(self):
        if self.random() < 0.5:
            return {"type": "JOB", **self.choice(JOBS)}
        source = self.source(TABLES)
        return {"type": "DATASET", **{key: source[key] for key in list(source)[: self.choice([2, 3])]}}

    def entry(self):
        return self.entity() | {"inputs": [self.entity() for _ in range(2)]}


# For symlinks: tables in several catalogs, their paths, and names that are local to a job.
LINKED = [
    *(
        ("s3://silo", name)
        for name in ("prod/rye", "dev/rye", "dev/rye/day=1", "prod/rye/*.csv", "rye_*.csv")
    ),
    *(("https://rest", "db.rye"), ("hive://meta", "db.rye"), ("hive://meta", "`db`.`Rye`")),
    *(("trino://t:443", "lake.db.rye"), ("trino://t", "lake.db.oats"), ("file:/wh", "db.rye")),
    *(("kafka://b,a", "rye"), ("kafka://a:9092,b", "rye")),
    ("kafka://a,b", "default_catalog.default_database.src"),
]
IGNORING = """
[[dataset]]
namespace = 'trino://.*'
ignore_symlinks = true

[[dataset]]
name = 'dev/rye'
to_name = 'prod/rye'
"""


def linked_event(seed):
    dice = _Dice(seed)
    pool = Random(seed // 100).sample(LINKED, 9)
    namespace, name = dice.choice(pool)
    links = [
        {"namespace": each[0], "name": each[1], "type": dice.choice(["TABLE", "TABLE", "LOCATION"])}
        for each in dice.choice([[], [dice.choice(pool)], [dice.choice(pool)], [LINKED[5]]])
    ]
    facets = dice.facets(
        catalog=(0.5, {"type": dice.choice(["rest", "rest", "hive"]), "warehouseUri": dice.choice("ab")}),
        datasetType=(0.1, {"datasetType": dice.choice(["TEMPORARY", "TABLE"])}),
    )
    sent = dataset(name, namespace, facets=facets | {"symlinks": facet(identifiers=links)})
    return run_event(run=seed, time=at(dice.randrange(6)), outputs=[sent])
