"""Holds the catalog against the one that the same facts give from scratch."""

from json import loads
from operator import ne

from ingester import projector
from ingester.projector import name_tables, tables
from ingester.projector.annotations import tables as annotation_tables
from ingester.projector.incidents import tables as incident_tables
from ingester.projector.session import Table
from ingester.projector.statements import tables as sql_tables

TWINS = [
    each
    for module in (tables, name_tables, sql_tables, annotation_tables, incident_tables)
    for each in vars(module).values()
    if isinstance(each, Table)
]
_DERIVED = [each for each in TWINS if each is not sql_tables.STATEMENTS]  # which is the parser's cache
_OWN = [each.name for each in _DERIVED if each is not tables.FIELDS]
# When to look at something again depends on the clock.
_COMPARED = {
    each.name: "*" for each in _DERIVED if each not in (tables.DEFERRED, incident_tables.JOB_ALARMS)
} | {
    "writes": "*",
    "failing_jobs": "*",
    "expected_writes": "node_id, written_at, period, expected_at, late_at",
}
_ROWS = " UNION ALL ".join(
    f"SELECT '{name}', row_to_json(t)::text FROM (SELECT {columns} FROM store.{name}) t"
    for name, columns in _COMPARED.items()
)
_START_AFRESH = (
    "".join(f"DELETE FROM store.{name};" for name in _OWN)
    + """DELETE FROM store.fields WHERE content_id NOT IN (SELECT content_id FROM store.facet_history);
         DELETE FROM store.datasets WHERE id = store.synthetic_id(namespace, name);
         DELETE FROM store.writes WHERE run_id <> store.nil_id();
         DELETE FROM store.queue;
         SELECT store.queue_everything()"""
)


async def assert_as_from_scratch(store):
    kept, fresh = await store.projecting.call(_both)
    assert kept == fresh, "\n".join(_differences(kept - fresh, fresh - kept))


def _differences(extra, missing):
    """A row that is on both sides is shown by its key and the columns that differ."""
    widths = {each.name: each.key for each in TWINS} | {"writes": 3}
    kept, fresh = (
        {
            (name, *list(row.values())[: widths.get(name, 1)]): row
            for name, text in side
            for row in [loads(text)]
        }
        for side in (extra, missing)
    )
    for key in sorted(kept.keys() | fresh.keys(), key=str):
        if key in kept and key in fresh:
            pairs = {column: (value, fresh[key][column]) for column, value in kept[key].items()}
            yield f"kept, fresh {key}: {[(column, *each) for column, each in pairs.items() if ne(*each)]}"
        else:
            yield f"extra {key[0]}: {kept[key]}" if key in kept else f"missing {key[0]}: {fresh[key]}"


async def _both(connection):
    trial = connection.transaction(isolation="repeatable_read")
    await trial.start()
    try:
        kept = set(map(tuple, await connection.fetch(_ROWS)))
        await connection.execute(_START_AFRESH)
        await projector.drain(connection)
        return kept, set(map(tuple, await connection.fetch(_ROWS)))
    finally:
        await trial.rollback()
