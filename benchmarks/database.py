"""The benchmark's own connection to a contender's database."""

import asyncio
from pathlib import Path
from typing import Any

import asyncpg

_SQL = Path(__file__).with_name("sql")
# Polling must stay an index look-up, even if it was planned while the table was empty.
_SESSION = {"enable_seqscan": "off", "jit": "off"}


def sql(name: str) -> str:
    return (_SQL / f"{name}.sql").read_text()


class Database:
    """Blocking, since the benchmark does one thing at a time."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.run = (runner := asyncio.Runner()).run
        self._runner = runner
        self.connection = self.run(asyncpg.connect(url, server_settings=_SESSION))

    def close(self) -> None:
        self.connection.terminate()
        self._runner.close()

    def execute(self, statement: str) -> None:
        self.run(self.connection.execute(statement))

    def rows(self, name: str, *arguments: Any) -> list[asyncpg.Record]:
        return self.run(self.connection.fetch(sql(name), *arguments))

    def value(self, name: str, *arguments: Any) -> Any:
        return self.rows(name, *arguments)[0][0]
