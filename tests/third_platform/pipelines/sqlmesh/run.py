from datetime import UTC, datetime, timedelta

import sqlmesh_openlineage
from openlineage.client import OpenLineageClient
from sqlmesh import Context
from sqlmesh.core.config import Config, DuckDBConnectionConfig, GatewayConfig, ModelDefaultsConfig
from sqlmesh.core.console import get_console

sqlmesh_openlineage.install(url="console://", namespace="sqlmesh-prod")
get_console()._emitter.client = OpenLineageClient(
    config={"transport": {"type": "file", "log_file_path": "sqlmesh.jsonl", "append": True}}
)
context = Context(
    paths=".",
    config=Config(
        disable_anonymized_analytics=True,
        gateways={"db": GatewayConfig(connection=DuckDBConnectionConfig(database="city.duckdb"))},
        model_defaults=ModelDefaultsConfig(dialect="duckdb"),
    ),
)
run = context.engine_adapter.execute
run("CREATE SCHEMA raw")
run("CREATE TABLE raw.prices AS SELECT 'oslo' AS city, 2 AS price")
run("CREATE TABLE raw.seasons AS SELECT 'oslo' AS city, 3 AS factor")
context.plan(auto_apply=True, no_prompts=True)


def later(hours):
    return datetime.now(UTC) + timedelta(hours=hours)


run("UPDATE raw.seasons SET factor = NULL")
context.run(execution_time=later(2), end=later(2))
run("UPDATE raw.seasons SET factor = 4")
context.run(execution_time=later(4), end=later(4), select_models=["money.quotes"])
