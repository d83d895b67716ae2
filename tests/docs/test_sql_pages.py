"""The cookbook and the SQL reference say what the database does. `make docs` rewrites them."""

import csv
import io
import re
import shlex

import pytest

from tests.cli.queries.support import output
from tests.docs import reference, shop
from tests.docs.generated import DOCS, keep_true
from tests.support.servers import fresh_database, query
from tests.support.store import open_store

QUERY = re.compile(r"```sql\n(.*?);\n```\n(?:\n```text\n.*?```\n)?", re.DOTALL)
COMMAND = re.compile(r"```console\n\$ ingester (.*?)\n.*?```\n", re.DOTALL)
GENERATED = re.compile(r"(?<=`make docs`\. -->\n).*", re.DOTALL)


@pytest.fixture(scope="module")
def database_url(postgres):
    with fresh_database(postgres) as url:
        query(url, "CREATE SCHEMA clock")
        query(url, f"CREATE FUNCTION clock.now() RETURNS timestamptz RETURN '{shop.NOW}'::timestamptz")
        yield url


@pytest.fixture
async def store(database_url):
    async with open_store(database_url) as store:
        if not await store.value("SELECT count(*) FROM lineage.events"):
            await store.write(*shop.events())
        # Our `now()` hides Postgres's, so each query runs exactly as printed.
        await store.connection.execute("SET search_path = clock, pg_catalog, lineage; SET timezone = 'UTC'")
        yield store


async def answer(connection, statement):
    """Laid out much as psql would."""
    await connection.copy_from_query(statement, output=(data := io.BytesIO()), format="csv", header=True)
    header, *rows = csv.reader(io.StringIO(data.getvalue().decode()))
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [" | ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows)]
    return [lines[0], "-+-".join("-" * width for width in widths), *lines[1:]]


async def test_each_query_of_the_cookbook_gives_its_output(store):
    text = (page := DOCS / "how-to/cookbook.md").read_text()
    statements = QUERY.findall(text)
    assert len(statements) == text.count("\n### ") >= 15
    answers = {each: "\n".join(await answer(store.connection, each)) for each in statements}
    assert [each for each, lines in answers.items() if lines.count("\n") < 2] == [], "these show no row"
    keep_true(page, QUERY.sub(lambda m: f"```sql\n{m[1]};\n```\n\n```text\n{answers[m[1]]}\n```\n", text))


async def test_the_reference_follows_the_comments_and_the_commands(store):
    def shown(found):
        lines = [line.rstrip() for line in output(store, *shlex.split(found[1])).splitlines()]
        return f"```console\n$ ingester {found[1]}\n" + "\n".join(lines).strip("\n") + "\n```\n"

    generated = reference.markdown(await reference.catalogue(store))
    text = GENERATED.sub(lambda _: f"\n{generated}", (page := DOCS / "reference/sql.md").read_text(), count=1)
    assert generated in text
    keep_true(page, text)
    keep_true(page := DOCS / "how-to/exploring.md", COMMAND.sub(shown, page.read_text()))


async def test_the_diagram_has_every_relation_and_no_other(store):
    diagram = re.search(
        r"```mermaid\nflowchart LR\n(.*?)```", (DOCS / "reference/sql.md").read_text(), re.DOTALL
    )[1]
    boxes = set(re.findall(r"(\w+)\[", diagram))
    named = set(re.findall(r"\w+", re.sub(r"\|.*?\||<br>", " ", diagram))) - boxes
    assert named == {name for name, each in (await reference.catalogue(store)).items() if each["kind"] == "v"}
