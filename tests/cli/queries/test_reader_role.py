from urllib.parse import urlsplit

from ingester.operations.grant import grant_access
from tests.cli.queries.support import feeds, feeds_column, invoke, output
from tests.support.servers import query


async def test_the_commands_need_only_the_right_to_read(store, postgres, database_url, prefix):
    await store.write(feeds("a", "b"), feeds_column(("a", "x"), ("b", "y")))
    parts = urlsplit(database_url)
    url = parts._replace(netloc=f"{prefix}:pw@{parts.hostname}:{parts.port}").geturl()
    query(postgres.url, f"""CREATE ROLE "{prefix}" LOGIN PASSWORD 'pw'""")
    try:
        await grant_access(store.settings, prefix)
        for command in ("lineage a --namespace warehouse", "lineage a.x", "search a", "export"):
            assert invoke(url, *command.split()).stdout == output(store, *command.split()) != ""
        assert invoke(url, "search", "a").stderr == ""
        await grant_access(store.settings, prefix, namespaces=["warehouse"])
        assert "sees only some namespaces" in invoke(url, "failures").stderr
    finally:
        query(urlsplit(postgres.admin_url)._replace(path=parts.path).geturl(), f'DROP OWNED BY "{prefix}"')
        query(postgres.url, f'DROP ROLE "{prefix}"')
