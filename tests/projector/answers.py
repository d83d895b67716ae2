"""The current answers about a dataset."""

from tests.store.relations.build import ask

ANSWERS = {
    "edges": """SELECT source_name, target_name, job_name
                FROM lineage.upstream_edges('warehouse', $1, 1, NULL, true, current => true)""",
    "columns": """SELECT source_canonical_name, source_field, target_field, job_name FROM lineage.column_edges
                  WHERE is_current AND target_canonical_name = $1""",
    "state": """SELECT last_written_at, last_write_run_id, dropped_at, row_count, row_count_at, version
                FROM lineage.datasets WHERE canonical_name = $1
                  AND num_nonnulls(last_written_at, dropped_at, row_count) > 0""",
    "fields": """SELECT field, type, f.description FROM lineage.dataset_fields f
                 JOIN lineage.datasets d USING (namespace, name) WHERE d.canonical_name = $1""",
    "tests": """SELECT test, success FROM lineage.quality_assertions
                JOIN lineage.datasets d USING (namespace, name) WHERE d.canonical_name = $1""",
    "staleness": "SELECT was_missed, failed_run_id FROM lineage.staleness('{warehouse}', ARRAY[$1])",
}


async def answers(store, names):
    return {
        (name, what, row)
        for name in names
        for what, question in ANSWERS.items()
        for row in await ask(store, question, name)
    }
