"""The twins of `statement_tables.sql`."""

from typing import NamedTuple

from ingester.projector.session import Table
from ingester.rules.basics import Id


class Statement(NamedTuple):
    id: Id
    scheme: str
    catalog_version: int
    outline: bytes
    problem: str | None = None


class SqlOutput(NamedTuple):
    version_id: Id
    target_id: Id
    node_id: Id
    plan: bytes
    only_checks: bool
    basis: Id | None = None
    column_set: Id | None = None
    fields: list[str] | None = None
    is_complete: bool = False


class SqlSource(NamedTuple):
    version_id: Id
    target_id: Id
    source_node: Id
    source_id: Id
    is_doubted: bool = True
    unused: list[str] | None = None


STATEMENTS = Table("statements", Statement, key=2)
SQL_OUTPUTS = Table("sql_outputs", SqlOutput, key=2)
SQL_SOURCES = Table("sql_sources", SqlSource, key=3)
