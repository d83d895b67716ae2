"""The checks of the cases, by file name. `test_cases` runs them all."""

CHECKS = {}


def case(check):
    CHECKS[check.__name__.replace("_", "-")] = check


class Rows:
    """Rows as sorted tuples, with names less the prefix that each file gives them."""

    def __init__(self, store, name):
        self.store, self._prefix = store, name.replace("-", "_") + "."

    async def __call__(self, columns, relation):
        rows = await self.store.connection.fetch(f"SELECT {columns} FROM lineage.{relation}")
        return sorted((tuple(map(self._short, row)) for row in rows), key=str)

    def _short(self, value):
        return value.rpartition(self._prefix)[2] if isinstance(value, str) else value
