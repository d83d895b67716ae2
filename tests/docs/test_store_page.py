import re

from tests.docs.generated import DOCS


async def test_every_table_is_described_once(store):
    described = re.findall(r"(?m)^\| `(\w+)` \|", (DOCS / "reference/store.md").read_text())
    tables = await store.value("SELECT array_agg(tablename) FROM pg_tables WHERE schemaname = 'store'")
    assert sorted(described) == sorted(tables)
