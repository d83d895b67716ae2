"""The command writes to a real S3 server and to a folder, and real Spark and DuckDB read what it wrote."""

import json
import re
from datetime import datetime

import pytest
from pyarrow.fs import FileSelector

from ingester.archive.catalog import EDGES
from tests import platform as recorded
from tests.archive.engines import duck, spark_session
from tests.archive.s3 import BUCKET, running_s3
from tests.archive.support import HISTORY, comparable, whole_run
from tests.docs import shop
from tests.docs.generated import DOCS
from tests.support import forks
from tests.support.proxy import Proxy
from tests.support.rig import environment_with
from tests.support.store import exact_json
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]  # the first fetches Spark and SeaweedFS

HOW_TO = (DOCS / "how-to/archive.md").read_text()
EVERYTHING = "archive", "run", "--older-than", "0s"


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with running_s3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("archive")


@pytest.fixture(scope="module")
def spark(s3, folder, tmp_path_factory):
    """Catalog `archive` is the folder, as the how-to sets it up; `lake` is the REST catalog."""
    documented = re.findall(r"--conf (\S+)=(\S+)", HOW_TO.replace("/srv/archive", str(folder)))
    lake = s3.rest_catalog() | {"s3.path-style-access": "true", "client.region": s3.properties()["s3.region"]}
    settings = {f"spark.sql.catalog.lake.{name}": value for name, value in lake.items()} | {
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
        "spark.sql.catalog.lake.rest-metrics-reporting-enabled": "false",
    }
    with spark_session(
        tmp_path_factory.mktemp("spark"), settings | dict(documented), s3.environment()
    ) as ask:
        yield ask


class Commands:
    """`ingester`, with a catalog named lake. pyiceberg reads its variables when it is imported."""

    def __init__(self, site, s3, catalog, log):
        self._log = log
        self._environment = (
            environment_with(**site.variables | {"archive": "catalog:lake"}) | s3.environment()
        )
        for name, value in catalog.items():
            variable = name.upper().replace(".", "__").replace("-", "_")
            self._environment[f"PYICEBERG_CATALOG__LAKE__{variable}"] = value

    def start(self, *arguments):
        with self._log.open("w") as log:
            return forks.start([*arguments], self._environment, stdout=log.fileno(), stderr=log.fileno())

    def run(self, *arguments, status=0):
        assert self.start(*arguments).wait(200) == status, self._log.read_text()
        return self._log.read_text()


def as_in_postgres(rows, like):
    """Leaves out what a table has beside its view's columns, and reads Spark's times and the payloads."""
    readers = {"payload": exact_json} | {
        name: lambda at: datetime.fromisoformat(at) if isinstance(at, str) else at
        for row in like
        for name, value in row.items()
        if isinstance(value, datetime)
    }
    read = [{name: readers.get(name, lambda same: same)(row[name]) for name in like[0]} for row in rows]
    return comparable(read, arrival=True)


def from_spark(spark, table):
    """Its JSON would cut times to milliseconds."""
    columns = [
        f"date_format({name}, \"yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX\") AS {name}"
        if kind == "timestamp"
        else f"`{name}`"
        for name, kind in (
            (each["col_name"], each["data_type"]) for each in spark(f"DESCRIBE QUERY SELECT * FROM {table}")
        )
    ]
    return spark(f"SELECT {', '.join(columns)} FROM {table}")


async def test_both_engines_read_from_s3_what_postgres_gave(site, s3, spark, tmp_path):
    ingester = Commands(site, s3, s3.rest_catalog(), tmp_path / "log")
    first, late = whole_run(1, 2)
    await site.store.write(*recorded.events(), first, late)
    before = await site.stored()
    await site.store.clear()
    await site.store.write(*recorded.events(), first)
    ingester.run("archive", "run", "--older-than", "2022-01-01")
    await site.store.write(late)  # so that files are rewritten too
    for name in EDGES:
        before[name] = comparable(
            await site.store.rows(f"SELECT * FROM lineage.{name} WHERE is_current"), True
        )

    ingester.run(*EVERYTHING)

    tables, ask = json.loads(ingester.run("archive", "status", "--json"))["tables"], duck(s3)
    assert [each["table"] for each in tables] == list(before)
    for table, (name, expected) in zip(tables, before.items(), strict=True):
        scan = f"FROM iceberg_scan('{table['metadata_location']}')"
        for rows in (from_spark(spark, f"lake.lineage.{name}"), ask(scan)):
            last = max(each.get("copied_at", 0) for each in rows)
            assert as_in_postgres([e for e in rows if e.get("copied_at", 0) == last], expected) == expected, (
                name
            )


async def test_the_cookbooks_spark_sql_gives_its_answers_from_a_folder(site, s3, spark, folder):
    site = type(site)(site.store, folder)
    await site.store.write(*shop.events())
    cookbook = (DOCS / "how-to/cookbook.md").read_text()
    questions = re.findall(r"#### ([^\n]*)\n.*?```sparksql\n(.*?);\n```", cookbook, re.DOTALL)
    joined = re.sub(
        r"copied_at = \(.*?\)(?=\))", "is_current", questions[-1][1].replace("max(copied_at)", "1")
    )
    await site.store.connection.execute("SET search_path = lineage")
    expected, runs = await site.store.rows(joined), await site.count("runs")
    await site.run(datetime.now().astimezone())

    spark("USE archive.lineage")
    assert len(questions) == 4 and expected and spark(questions[-1][1]) == expected
    for title, statement in questions[:-1]:
        printed = re.search(rf"\n### {re.escape(title)}\n.*?```text\n(.*?)\n```", cookbook, re.DOTALL)[1]
        header, _, *lines = ([cell.strip() for cell in line.split("|")] for line in printed.splitlines())
        rows = spark(statement.replace("now()", f"timestamp '{shop.NOW}'"))
        shown = [[re.sub(r"T(.*)\.000Z$", r" \1+00", str(row[name])) for name in header] for row in rows]
        assert shown == lines, title
    documented = re.search(r"```sql\n(SELECT .*iceberg_scan.*);\n```", HOW_TO)[1]
    assert duck(s3)(documented.replace("/srv/archive", str(folder))) == [{"runs": runs}]


async def test_killed_cut_off_and_twice_at_once_with_a_sql_catalog_then_deleted(site, s3, tmp_path):
    events = [event for number in range(1, 7) for event in whole_run(number, number, f"job{number}")]
    expected = await site.expected(events[2:])
    await site.store.write(*events)
    proxy, client = Proxy(s3.port), s3.client()
    database = site.variables["database_url"].replace("postgresql:", "postgresql+psycopg2:")
    catalog = {"type": "sql", "uri": database, "warehouse": f"s3://{BUCKET}/sql"}
    direct, proxied = (
        Commands(site, s3, catalog | s3.properties(port), tmp_path / f"{port}.log")
        for port in (s3.port, proxy.port)
    )

    def files(table=""):
        found = client.get_file_info(FileSelector(f"{BUCKET}/sql/lineage/{table}", True, recursive=True))
        return [each.path for each in found if each.path.endswith(".parquet")]

    cut_off = proxied.start(*EVERYTHING)
    wait_until(lambda: files("runs"), "the first file of runs", 120, 0.02)
    proxy.close()
    assert (cut_off.wait(200), await site.count()) == (1, len(events))
    assert proxied.run(*EVERYTHING, status=1).startswith("error: the archive: cannot open catalog:lake")
    left, killed = files("run_inputs"), direct.start(*EVERYTHING)
    wait_until(lambda: files("run_inputs") != left, "a new file of inputs", 120, 0.02)
    killed.kill()
    killed.wait()
    assert [each.wait(200) for each in [direct.start(*EVERYTHING), direct.start(*EVERYTHING)]] == [0, 0]
    assert await site.count() == 0

    direct.run("delete", "--job", "job1", "--yes")

    tables = {each["table"]: each for each in json.loads(direct.run("archive", "status", "--json"))["tables"]}
    ask = duck(s3)
    for name in HISTORY:
        rows = ask(f"FROM iceberg_scan('{tables[name]['metadata_location']}')")
        assert as_in_postgres(rows, expected[name]) == expected[name]
    assert len(files()) == sum(each["files"] for each in tables.values())
