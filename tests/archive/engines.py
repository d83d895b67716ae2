"""Real readers of Iceberg. Each answers a statement with a list of rows."""

import json
import os
import subprocess
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import duckdb

from ingester.local.java import classpath
from ingester.local.programs import find_program
from ingester.local.server import HOST
from tests.archive.s3 import REGION
from tests.clients.test_java import can_run_source
from tests.support.servers import skip_if_unavailable

_LIBRARIES = (
    "org.apache.spark:spark-sql_2.12:3.5.10",
    "org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.10.1",
    "org.apache.iceberg:iceberg-aws-bundle:1.10.1",
)
_OPENED = (
    "java.lang",
    "java.lang.invoke",
    "java.net",
    "java.nio",
    "java.util",
    "sun.nio.ch",
    "sun.util.calendar",
)
_SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.driver.host": HOST,
    "spark.driver.bindAddress": HOST,
    "spark.sql.shuffle.partitions": 1,
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.jsonGenerator.ignoreNullFields": "false",
}


@contextmanager
def spark_session(folder, settings, environment):
    with skip_if_unavailable():
        java, libraries = find_program("java", "openjdk=17", accept=can_run_source), classpath(*_LIBRARIES)
    command = [
        *(java, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx600m", "-cp", libraries),
        *(f"--add-opens=java.base/{each}=ALL-UNNAMED" for each in _OPENED),
        Path(__file__).with_name("Ask.java"),
        *(f"{name}={value}" for name, value in (_SETTINGS | settings).items()),
    ]
    environment = os.environ | environment | {"SPARK_LOCAL_IP": HOST, "SPARK_LOCAL_HOSTNAME": "localhost"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with (
        (log := folder / "spark.log").open("w") as errors,
        subprocess.Popen(command, stderr=errors, cwd=folder, env=environment, **pipes) as process,
    ):

        def ask(statement):
            print(statement.replace("\n", " "), file=process.stdin, flush=True)
            rows = json.loads(process.stdout.readline() or "null")
            assert rows is not None, "\n".join(
                each for each in log.read_text().splitlines() if "\tat " not in each
            )[-3000:]
            return rows

        try:
            yield ask
        finally:
            process.kill()


def duck(s3):
    """Its extensions come from their Python packages, so it downloads nothing."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    for name in ("avro", "httpfs", "iceberg"):
        extension = (
            files(f"duckdb_extension_{name}") / f"extensions/v{duckdb.__version__}/{name}.duckdb_extension"
        )
        connection.load_extension(str(extension))
    connection.execute(
        f"SET timezone = 'UTC'; CREATE SECRET (TYPE s3, KEY_ID '{s3.key}', SECRET '{s3.secret}', "
        f"REGION '{REGION}', ENDPOINT '{HOST}:{s3.port}', URL_STYLE 'path', USE_SSL false)"
    )
    return lambda statement: connection.sql(statement).to_arrow_table().to_pylist()
