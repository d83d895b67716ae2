"""The cases about names and edges. `test_cases` runs them."""

from tests.store.cases import case
from tests.store.relations.respell import apply

OVEN = "'postgres://oven.example:5432'"


@case
async def s3a_in_column_lineage(rows):
    assert await rows("name, depth", "upstream('s3://silo', 'dough')") == [
        ("flour/fine", 1),
        ("flour/raw", 2),
    ]
    assert await rows("name, field", "column_upstream('s3a://silo', '/flour/fine/', 'weight')") == [
        ("flour/raw", "weight")
    ]
    assert await rows("count(*)", "dataset_edges") == [(2,)]


@case
async def partition_path_read(rows):
    reached = await rows("ltrim(name, '/'), depth", "downstream('hdfs://till:8020', 'receipts')")
    assert reached == [("sales", 1), ("takings", 2)]


@case
async def column_letter_case(rows):
    trays = "column_downstream('snowflake://acme-bakery', 'SHOP.PUBLIC.TRAYS', 'WEIGHT')"
    assert await rows("name, field", trays) == [
        ("shop.public.loaves", "weight"),
        ("shop.public.prices", "cost"),
    ]
    assert await rows("name", "downstream('s3://labels', 'sketch')") == [("Print",)]


@case
async def renamed_table(rows):
    reached = await rows("depth, name", f"downstream({OVEN}, 'shop.rename.recipes', current => true)")
    assert reached == [(1, "shop.rename.draft"), (2, "shop.rename.menu"), (3, "shop.rename.board")]
    title = f"column_downstream({OVEN}, 'shop.rename.recipes', 'title') WHERE depth = 3"
    assert await rows("name, field", title) == [("shop.rename.board", "line")]


@case
async def source_only_in_column_lineage(rows):
    assert await rows("source_name, target_name, evidence, is_current", "dataset_edges") == [
        ("shop.only.invoices", "shop.only.ledger", "column_lineage", True)
    ]


@case
async def script_summary_pairs(rows):
    assert await rows("source_name, target_name", "dataset_edges") == [
        ("shop.script.rye", "shop.script.dark"),
        ("shop.script.wheat", "shop.script.white"),
    ]


@case
async def replaced_writer(rows):
    old, new = ("shop.writer.old_mill",), ("shop.writer.new_mill",)
    assert await rows("name", f"upstream({OVEN}, 'shop.writer.bins', current => true)") == [new]
    assert await rows("name", f"upstream({OVEN}, 'shop.writer.bins')") == [new, old]


@case
async def job_per_query(rows):
    await apply(
        rows.store,
        "[[job]]\nnamespace = 'trino://.*'\nname = '\\d{8}_\\d{6}_\\d{5}_\\w+'\nto_name = 'queries'",
    )
    assert await rows("job_name", f"upstream_edges({OVEN}, 'shop.trino.totals')") == [("queries",)]


@case
async def password_in_dataset_name(rows):
    assert await rows("source_name, target_name", "dataset_edges") == [("shop.tips", "shop.secret.wages")]
    views = await rows.store.rows("SELECT viewname FROM pg_views WHERE schemaname = 'lineage'")
    for view in views:
        assert await rows("r::text", f"{view['viewname']} r WHERE r::text LIKE '%pretzel42%'") == []
