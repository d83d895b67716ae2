from contextlib import asynccontextmanager

import asyncpg

from ingester.parsing.name_patterns import literal
from tests.annotations.support import annotate
from tests.rights.planted import MARKER, RULES, annotations, planted
from tests.store.relations.respell import apply

VIEWS = "SELECT viewname FROM pg_views WHERE schemaname = 'lineage'"
NAMES = """
    SELECT name FROM lineage.datasets UNION ALL SELECT name FROM lineage.downstream('warehouse', 'a')
    ORDER BY 1"""
ALONE = """
    SELECT name FROM store.datasets
    WHERE id NOT IN (SELECT node_id FROM store.nodes) AND strpos(name, $1) > 0"""
SHARED = """
    SELECT hidden.name FROM store.named_datasets hidden JOIN store.named_datasets other USING (node_id)
    WHERE strpos(hidden.namespace, $1) > 0 AND strpos(other.namespace, $1) = 0"""


@asynccontextmanager
async def connected(url):
    connection = await asyncpg.connect(url)
    try:
        yield connection
    finally:
        await connection.close()


async def plant(store, seed):
    """A hidden name of a visible dataset stays hidden, but what is said under it is said of that dataset."""
    await store.write(*planted(seed))
    await apply(store, RULES)
    shared = {name.removesuffix(f"-{MARKER}") for (name,) in await store.connection.fetch(SHARED, MARKER)}
    await store.clear()
    await store.write(*planted(seed, shared))
    await apply(store, RULES)
    own = await store.connection.fetch(ALONE, MARKER)
    await annotate(store, annotations(literal(name) for (name,) in own))
