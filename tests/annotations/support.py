from ingester.operations import annotations
from ingester.parsing.annotations import parse_annotations
from ingester.store.connection import connected


async def annotate(store, text, **options):
    async with connected(store.settings) as connection:
        report = await annotations.apply(connection, parse_annotations(text), **options)
    assert await store.rows("TABLE store.projection_errors") == []
    return report


def edge(source, target, *, hidden=False, namespace="warehouse"):
    return (
        f"[[edge]]\nsource = {{ namespace = 'warehouse', name = '{source}' }}\n"
        f"target = {{ namespace = '{namespace}', name = '{target}' }}\nhidden = {str(hidden).lower()}\n"
    )


def hide(pattern, kind="dataset"):
    return f"[[{kind}]]\nname = '{pattern}'\nhidden = true\n"
