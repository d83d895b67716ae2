from contextlib import asynccontextmanager

import asyncpg

from tests.rights.planted import RULES, planted
from tests.store.relations.respell import apply

VIEWS = "SELECT viewname FROM pg_views WHERE schemaname = 'lineage'"
NAMES = """
    SELECT name FROM lineage.datasets UNION ALL SELECT name FROM lineage.downstream('warehouse', 'a')
    ORDER BY 1"""


@asynccontextmanager
async def connected(url):
    connection = await asyncpg.connect(url)
    try:
        yield connection
    finally:
        await connection.close()


async def plant(store, seed):
    await store.write(*planted(seed))
    await apply(store, RULES)
