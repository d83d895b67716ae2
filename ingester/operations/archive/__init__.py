"""Moves old history to Iceberg tables, and back.

Postgres forgets a run only when `store.archived` says that the archive has every event of it. What the
archive has is always asked of the archive itself, so any step can be killed or repeated. `state` and `reach`
can be imported without the `archive` extra.
"""
