"""A publication of all tables, as Debezium makes, forbids changing a table that has no replica identity."""

from urllib.parse import urlsplit

from tests.operations.test_prune import NEW, OLD, run_prune
from tests.operations.test_rebuild import run_rebuild
from tests.store.platform import platform
from tests.support.servers import query
from tests.support.store import fingerprints

WITHOUT_IDENTITY = """
    SELECT relname FROM pg_class c
    WHERE relnamespace = 'store'::regnamespace AND relkind = 'r' AND relreplident <> 'f'
      AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)"""


async def test_writing_rebuilding_and_pruning_work_under_it(store, postgres, database_url):
    as_admin = urlsplit(postgres.admin_url)._replace(path=urlsplit(database_url).path).geturl()
    query(as_admin, "CREATE PUBLICATION everything FOR ALL TABLES")
    assert await store.rows(WITHOUT_IDENTITY) == []
    await store.write(*platform("a", OLD, 1))
    await store.write(*platform("b", NEW, 10))
    before = await fingerprints(store.connection)

    await run_rebuild(store, masks=True)

    assert await fingerprints(store.connection) == before
    await run_prune(store)
    assert await store.value("SELECT count(*) FROM lineage.runs") == before["runs"][0] / 2
    assert await store.rows(WITHOUT_IDENTITY) == []
